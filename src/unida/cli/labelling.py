"""`unida suggest`, `update` and `accept`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unida.cli import options
from unida.cli.printing import print_run
from unida.errors import UnidaError
from unida.guard import check_output, seal

IMAGES = "More images to label; may be repeated."


def suggest(
    run: options.Run,
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to list the images, with an empty label column.")],
    count: Annotated[int, Option(metavar="N", min=1, help="How many.")] = 10,
    random: Annotated[bool, Option("--random", help="Draw a fair sample to check, for `accept`.")] = False,
    overwrite: options.OverwriteFile = False,
    weights: options.Weights = None,
    method: options.OwnMethod = None,
) -> None:
    """List the target images whose labels would help most."""
    if out.suffix.lower() != ".csv":
        raise UnidaError(f"The list is a CSV file. End the name {out} in .csv.")
    check_output(out, overwrite)
    from unida import Adapter
    from unida.data.tables import write_table

    chosen = Adapter.load(run, weights=weights, method=method).suggest(count, random=random).typed(str)
    if not len(chosen):
        raise UnidaError(f"Every image of {run} has a label already. Add more with `unida update --target`.")
    write_table(out, ("path", "label", "predicted"), zip(chosen.path, [""] * len(chosen), chosen.label, strict=True))
    seal(out)
    then = f"accept {run} {out} --precision 0.95" if random else f"update {run} --labels {out} --out NEW_RUN"
    print(f"Images to {'check' if random else 'label'} ({len(chosen):,}): {out}")
    print(f"Fill in the label column, then run: unida {then}")


def update(
    run: options.Run,
    out: Annotated[Path, Option(metavar="NEW_RUN", help="The folder for the new run.")],
    labels: options.Labels = None,
    target: Annotated[list[Path] | None, Option(metavar="IMAGES", help=IMAGES)] = None,
    source: Annotated[list[Path] | None, Option(metavar="PLACE", help="More labelled images; may be repeated.")] = None,
    classes: options.Classes = None,
    rename: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Rename a class, or merge it into another; may be repeated.")
    ] = None,
    drop: Annotated[list[str] | None, Option(metavar="CLASS", help="Make a class unknown; may be repeated.")] = None,
    overwrite: options.OverwriteRun = False,
    root: options.Root = None,
    path_column: options.PathColumn = None,
    label_column: options.LabelColumn = None,
    weights: options.Weights = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Make a new run from an old one, with more labels, images or classes. The old images are not needed."""
    if out.exists() and run.exists() and out.samefile(run):
        raise UnidaError(f"{out} is the run that is being read. Give the new run a folder of its own.")
    from unida import Adapter
    from unida.runs.folder import Run

    Run(out).claim(overwrite, filter(None, [*(labels or ()), *(target or ()), *(source or ()), classes, weights]))
    adapter = Adapter.load(run, weights=weights, device=device, precision=precision)
    names = _renames(rename or [], [str(name) for name in adapter.classes_])
    adapter.update(
        labels=labels,
        target=target,
        source=source,
        classes=classes,
        rename=names,
        drop=drop or (),
        root=root,
        path_column=path_column,
        label_column=label_column,
    ).save(out, overwrite=overwrite)
    print_run(adapter.predictions_, adapter.record_, out)


def accept(
    run: options.Run,
    checked: Annotated[
        Path, Argument(metavar="CHECKED.csv", help="The true labels of a sample from `unida suggest --random`.")
    ],
    precision: Annotated[float, Option(metavar="P", help="The share of accepted labels that must be right.")] = 0.95,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    path_column: options.PathColumn = None,
    label_column: options.LabelColumn = None,
    weights: options.Weights = None,
    method: options.OwnMethod = None,
) -> None:
    """Set the confidence from which a run's labels need no person."""
    from unida import Adapter

    adapter = Adapter.load(run, weights=weights, method=method)
    found = adapter.accept(checked, precision, path_column=path_column, label_column=label_column)
    adapter.save(run, overwrite=True)
    if as_json:
        print(json.dumps(asdict(found), indent=1))
        return
    print(f"{adapter.record_['acceptance']['right']:,} of {found.checks:,} checked labels were right.")
    asked = f"{100 * precision:g}%"
    if found.cut is not None:
        print(f"Labels are accepted from a confidence of {found.cut:.4f}: {found.share:.0%} of the unlabelled images.")
        print(f"With 90% confidence, at least {asked} of those are right.")
    elif found.more_checks:
        print(f"No labels can be accepted at {asked} yet. About {found.more_checks:,} more checks might do.")
    else:
        print(f"No labels can be accepted at {asked}. Label more images and update, or ask for less.")


def _renames(pairs: list[str], classes: list[str]) -> dict[str, str]:
    """A class's name may hold `=`, so a pair is split where that gives a class."""
    names: dict[str, str] = {}
    for pair in pairs:
        old = max((name for name in classes if pair.startswith(f"{name}=")), key=len, default=pair.partition("=")[0])
        if not old or not (new := pair[len(old) + 1 :]) or names.setdefault(old, new) != new:
            raise UnidaError(f"--rename takes OLD=NEW, once for a class, as in --rename mug=cup, not {pair!r}.")
    return names
