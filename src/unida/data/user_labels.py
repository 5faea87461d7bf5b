"""The few target labels that a user gives on purpose."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unida.data.classes import UNKNOWN, is_missing, loosely
from unida.data.columns import AUTOMATIC, Columns
from unida.data.listing import composed, portable
from unida.data.tables import read_table
from unida.errors import UnidaError, some


def read_user_labels(
    given: Any, names: Sequence[str], classes: Sequence[str], columns: Columns = AUTOMATIC
) -> dict[int, str]:
    """Labels by the target image's position, from a `path,label` file or a mapping of the same.

    A name that differs from another only in case or spacing is that class. Rows without a label are passed over.
    """
    if isinstance(given, str | os.PathLike):
        pairs = [(row.cells["path"], row.cells.get("label", "")) for row in read_table(Path(given))]
    else:
        pairs = [(str(path), str(label)) for path, label in given.items() if not is_missing(label)]
    if not (pairs := [(path, composed(label).strip()) for path, label in pairs if label.strip()]):
        raise UnidaError("The labels file labels no image. Give it the columns path and label.")
    positions = defaultdict(list)
    for position, name in enumerate(names):
        positions[_plain(name)].append(position)
    if strangers := [path for path, _ in pairs if _plain(path) not in positions]:
        raise UnidaError(
            f"These labelled images are not in the target: {some(strangers, 3)}. "
            f"Write paths as predictions.csv does, such as {names[0]}."
        )
    spellings = {"-1": UNKNOWN} | {loosely(name): name for name in (*classes, UNKNOWN)}
    taught: dict[int, str] = {}
    for path, label in pairs:
        name = label if label in classes else spellings.setdefault(loosely(label), label)
        for position in positions[_plain(path)]:
            if taught.setdefault(position, name) != name:
                raise UnidaError(f"{path} is labelled both {taught[position]!r} and {name!r}. Keep one.")
    return taught


def _plain(path: str) -> str:
    return composed(portable(path)).strip().removeprefix("./")
