"""What the commands print. Users' text is never read as markup."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from tqdm import tqdm

if TYPE_CHECKING:
    from unida.model.predictions import Predictions

MOST_CLASSES = 40  # rows of a summary
MOST_GROUPS = 5
ESTIMATES = {"expected_accuracy": "Expected accuracy", "unknown_share": "Estimated unknown share"}


class LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        if not hasattr(record, "first_line"):  # which `print_run` puts at the head of the output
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


def print_summary(predictions: "Predictions") -> None:
    counts, total = Counter(map(str, predictions.label)), len(predictions)
    names = dict.fromkeys([*map(str, predictions.classes), *counts])  # a blank image may have a name of its own
    classes = sorted((name for name in names if name != "unknown"), key=lambda name: -counts[name])
    rows = [(name, counts[name]) for name in classes[:MOST_CLASSES]]
    if rest := classes[MOST_CLASSES:]:
        rows.append((f"{len(rest):,} more classes", sum(counts[name] for name in rest)))
    rows.append(("unknown", counts["unknown"]))
    print_table(("Label", "Images", "Share"), ((name, f"{count:,}", f"{count / total:.0%}") for name, count in rows))
    groups = len(set(predictions.group) - {""})
    grouping = f", in {groups:,} group{'s' * (groups > 1)} of look-alikes" if groups else ""
    print(f"{counts['unknown']:,} of {total:,} images are unknown{grouping}.")
    if predictions.accepted is not None:
        print(f"{predictions.accepted.sum():,} are accepted, and need no person.")


def print_run(predictions: "Predictions", record: Mapping[str, Any], folder: Path) -> None:
    if record["first_line"]:
        print(record["first_line"], "See `unida review` and `unida suggest`.\n")
    print_summary(predictions)
    for key, title in ESTIMATES.items():
        if estimate := record.get(key):
            print("{}: {value:.0%} (likely {low:.0%} to {high:.0%})".format(title, **estimate))
    for name, value in record["findings"].items():
        if name.capitalize() not in ESTIMATES.values() or not record.get("unknown_share"):
            print(f"{name[0].upper()}{name[1:]}: " + (f"{value:,}" if isinstance(value, int) else f"{value:.0%}"))
    for group, count in Counter(filter(None, predictions.group)).most_common(MOST_GROUPS):
        if words := record.get("group_names", {}).get(group):
            print(f"Group {group} ({count:,} images) may be: {', '.join(words)}")
    for change in record.get("changes", ()):
        print(change)
    if skipped := sum(len(record[side]["skipped"]) for side in ("source", "target")):
        print(f"Unreadable images ({skipped:,}): {folder / 'skipped.csv'}")
    print(f"Report: {folder / 'report.html'}\nPredictions: {folder / 'predictions.csv'}\nModel: {folder}")
