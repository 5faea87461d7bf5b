"""Writing report.html."""

from pathlib import Path

from unida.runs.result import Result


def write_report(result: Result, file: Path) -> None:
    """The page for runs of format 2 is still to come."""
