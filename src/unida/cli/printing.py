"""What the commands print. Users' text is never read as markup."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table
from tqdm import tqdm

if TYPE_CHECKING:
    from unida.model.predictions import Predictions

MOST_CLASSES = 40  # rows of a summary


class LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


def complain(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    columns = (
        Column(name, justify="right" if number else "left", overflow="fold") for number, name in enumerate(header)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)
    print()


def print_summary(predictions: "Predictions", findings: Mapping[str, float]) -> None:
    counts, total = Counter(predictions.label), len(predictions)
    classes = sorted(predictions.classes, key=lambda name: -counts[name])
    rows = [(name, counts[name]) for name in classes[:MOST_CLASSES]]
    if rest := classes[MOST_CLASSES:]:
        rows.append((f"{len(rest):,} more classes", sum(counts[name] for name in rest)))
    rows.append(("unknown", counts["unknown"]))
    print_table(("Label", "Images", "Share"), ((name, f"{count:,}", f"{count / total:.0%}") for name, count in rows))
    groups = len(set(predictions.group) - {""})
    grouping = f", in {groups:,} group{'s' * (groups > 1)} of look-alikes" if groups else ""
    print(f"{counts['unknown']:,} of {total:,} images are unknown{grouping}.")
    for name, value in findings.items():
        print(f"{name[0].upper()}{name[1:]}: " + (f"{value:,}" if isinstance(value, int) else f"{value:.0%}"))
