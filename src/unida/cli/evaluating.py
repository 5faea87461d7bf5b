"""`unida evaluate`."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unida.cli.printing import print_table

log = logging.getLogger(__name__)


def evaluate(
    predictions: Annotated[Path, Argument(metavar="RUN|PREDICTIONS.csv")],
    truth: Annotated[Path, Argument(metavar="TRUTH", help="Class folders, a `path label` list or a CSV.")],
    source: Annotated[
        Path | None, Option(metavar="PLACE", help="The source, to name its classes for a file outside a run.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with metrics as fractions.")] = False,
) -> None:
    """Score predictions against the true labels."""
    from unida.data.classes import class_name
    from unida.data.listing import list_labelled
    from unida.evaluation import metrics, scoring
    from unida.files import write_json
    from unida.runs import Run

    classes = sorted({class_name(entry.label) for entry in list_labelled(source)}) if source else None
    result = scoring.evaluate(predictions, truth, classes)
    for note in result.notes:
        log.warning(note)
    if as_json:
        print(json.dumps(asdict(result), indent=1))
    else:
        print_table(
            ("Class", "In source", "Images", "Right %", "Rejected %"),
            (
                (
                    c.name,
                    "yes" if c.known else "no",
                    f"{c.images:,}",
                    f"{100 * c.accuracy:.1f}",
                    f"{100 * c.rejected:.1f}",
                )
                for c in result.classes
            ),
        )
        defined = ((name, value) for name, value in result.metrics.items() if value is not None)
        rows = ((metrics.TITLES[name], f"{100 * value:.1f}") for name, value in defined)
        print_table((f"On {result.images:,} images", "%"), rows)
    if predictions.is_dir():
        write_json(Run(predictions).metrics, asdict(result))
