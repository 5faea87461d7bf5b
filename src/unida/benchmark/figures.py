"""What every plot shares: its panels, its style and its file."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from unida.files import replacing

Plot = tuple[str, Figure]  # with its name

_COLOURS = matplotlib.color_sequences["tab10"]
_STYLE: Any = {
    "text.parse_math": False,  # a $ in a name stays a $
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=_COLOURS),
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "font.size": 9,
    "legend.frameon": False,
}


def panels(title: str, count: int, columns: int = 4) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure((max(6, 3.6 * columns), 3 * rows + 0.7), layout="constrained")
    figure.suptitle(title)
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    columns = max(1, int(14 * figure.get_figwidth()) // (max(map(len, handles)) + 7))
    legend = figure.legend(handles.values(), [""] * len(handles), loc="outside lower center", ncols=columns)
    for text, name in zip(legend.get_texts(), handles, strict=True):
        text.set_text(name)  # given at once, a name that starts with _ may be left out


def save(plots: Iterable[Plot], folder: Path) -> list[Path]:
    """`plots` is lazy, so that they are drawn in the style and held one at a time."""
    files = []
    with matplotlib.rc_context(_STYLE):
        for name, figure in plots:
            files.append(folder / (re.sub(r"[^\w=+]+", "-", name).strip("-")[:120] + ".png"))
            with replacing(files[-1]) as draft:
                figure.savefig(draft, format="png", dpi=130)
    return files
