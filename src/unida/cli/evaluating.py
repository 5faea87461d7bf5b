"""`unida evaluate`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from unida.cli import options
from unida.cli.printing import print_table

if TYPE_CHECKING:
    from unida.evaluation.scoring import Evaluation

log = logging.getLogger(__name__)


def evaluate(
    predictions: Annotated[Path, Argument(metavar="RUN|PREDICTIONS.csv")],
    truth: Annotated[
        Path,
        Argument(
            metavar="TRUTH", help="Class folders, a `path label` list or a CSV, such as a filled-in `suggest --random`."
        ),
    ],
    source: Annotated[
        Path | None, Option(metavar="PLACE", help="The source, to name its classes for a file outside a run.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with metrics as fractions.")] = False,
    path_column: options.PathColumn = None,
    label_column: options.LabelColumn = None,
) -> None:
    """Score predictions against the true labels of all images or some. A run's report gets the scores too."""
    from unida.data.classes import class_name
    from unida.data.listing import list_labelled
    from unida.evaluation import scoring
    from unida.web import recording

    classes = sorted({class_name(entry.label) for entry in list_labelled(source)}) if source else None
    result = scoring.evaluate(predictions, truth, classes, path_column=path_column, label_column=label_column)
    for note in result.notes:
        log.warning(note)
    if as_json:
        print(json.dumps(recording.as_json(result), indent=1))
    else:
        _print_scores(result)
    if run := scoring.run_at(predictions):
        if not recording.record_evaluation(run, result, truth.absolute().name):
            log.warning("%s is missing or damaged, so the scores are only in %s.", run.report, run.metrics)
        elif not as_json:
            print(f"Report, with these scores: {run.report}")


def _print_scores(result: "Evaluation") -> None:
    from unida.evaluation.metrics import TITLES

    def percent(*shares: float) -> str:
        return " to ".join(f"{100 * share:.1f}" for share in shares)

    print_table(
        ("Class", "In source", "Images", "Right %", "Rejected %"),
        (
            (c.name, "yes" if c.known else "no", f"{c.images:,}", percent(c.accuracy), percent(c.rejected))
            for c in result.classes
        ),
    )
    print_table(
        (f"On {result.images:,} images", "%", "95% interval"),
        (
            (TITLES[name], percent(value), percent(*result.intervals.get(name, ())))
            for name, value in result.metrics.items()
            if value is not None
        ),
    )
