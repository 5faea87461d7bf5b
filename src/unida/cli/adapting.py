"""`unida adapt`, `predict` and `demo`."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unida.cli import options
from unida.cli.evaluating import evaluate
from unida.cli.printing import print_run, print_summary
from unida.errors import UnidaError
from unida.files import write_bytes
from unida.guard import check_output, seal
from unida.progress import speaks


def adapt(
    places: Annotated[
        list[Path],
        Argument(
            metavar="[SOURCE...] TARGET",
            help="Each source is a folder of class folders, a `path label` list or a table. "
            "With --classes there may be none. The target is any folder or list of images.",
        ),
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the predictions and the model.")],
    method: Annotated[str, Option(metavar="NAME", help="See `unida methods`, or package.module:Class.")] = "auto",
    recipe: options.Recipe = None,
    changes: options.Changes = None,
    seed: int = 0,
    backbone: options.Backbone = None,
    weights: options.Weights = None,
    finetune: options.Finetune = None,
    fast: Annotated[
        bool, Option("--fast", help="Give a ViT a smaller image: faster, and a little less right.")
    ] = False,
    labels: options.Labels = None,
    classes: options.Classes = None,
    no_names: Annotated[bool, Option("--no-names", help="Do not take the classes' names as evidence.")] = False,
    strictness: Annotated[float, Option(help=options.STRICTNESS)] = 0.5,
    no_unknowns: Annotated[bool, Option("--no-unknowns", help="Every target image is of a source class.")] = False,
    overwrite: options.OverwriteRun = False,
    root: options.Root = None,
    path_column: options.PathColumn = None,
    label_column: options.LabelColumn = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Learn from labelled images, and label those of a new domain.

    If it is interrupted, the same command goes on from where it stopped.
    """
    if len(places) < 2 and not classes:
        raise UnidaError("Give a source and then a target, as in: unida adapt catalogue/ warehouse/ --out run/")
    from unida.runs.folder import Run

    run = Run(out)
    if speaks():
        run.claim(overwrite, filter(None, [*places, *(labels or ()), classes, weights]))
    from unida import Adapter, distributed

    adapter = Adapter(
        method,
        recipe=recipe,
        settings=options.parse_changes(changes),
        backbone=backbone,
        weights=weights,
        finetune=finetune,
        fast=fast,
        seed=seed,
        strictness=strictness,
        unknowns=not no_unknowns,
        names=not no_names,
        device=device,
        precision=precision,
    )
    with distributed():
        adapter.fit(
            places[:-1],
            places[-1],
            labels=labels,
            classes=classes,
            root=root,
            path_column=path_column,
            label_column=label_column,
            checkpoint=run.checkpoint,
        )
    if not speaks():
        return
    adapter.save(out, overwrite=overwrite)
    print_run(adapter.predictions_, adapter.record_, out)


def predict(
    run: options.Run,
    images: Annotated[Path, Argument(metavar="IMAGES", help="A folder, a list or one image.")],
    out: Annotated[Path, Option(metavar="FILE", help="For the predictions: .csv, .jsonl, .parquet or .json.")],
    kind: Annotated[str | None, Option("--format", metavar="label-studio|coco", help="Of a .json file.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
    strictness: options.NewStrictness = None,
    top: Annotated[int, Option(metavar="K", min=0, help="Add the K likeliest classes, with probabilities.")] = 0,
    batch_size: Annotated[int | None, Option(help="Images through the backbone at once.")] = None,
    overwrite: options.OverwriteFile = False,
    weights: options.Weights = None,
    method: options.OwnMethod = None,
    root: options.Root = None,
    path_column: options.PathColumn = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Label new images with a run's model."""
    from unida.data.tables import write_table
    from unida.model.writers import check_format, written_files

    check_format(out, kind)
    skipped = out.parent / f"{out.stem}.skipped.csv"
    for file in (*written_files(out, kind), skipped) if speaks() else ():
        check_output(file, overwrite, [images])
    from unida import Adapter, distributed

    with distributed():
        adapter = Adapter.load(run, weights=weights, method=method, device=device, precision=precision)
        predictions = adapter.predict(
            images, root=root, strictness=strictness, batch_size=batch_size, path_column=path_column
        )
    if not speaks():
        return
    predictions.to_file(out, kind, top)
    skipped.unlink(missing_ok=True)
    if predictions.skipped:
        write_table(skipped, ("path", "reason"), predictions.skipped.items())
        seal(skipped)
    if as_json:
        accepted = None if predictions.accepted is None else int(predictions.accepted.sum())
        counts = {"images": len(predictions), "labels": Counter(map(str, predictions.label)), "accepted": accepted}
        print(
            json.dumps(counts | {"drift": predictions.drift, "skipped": predictions.skipped, "out": str(out)}, indent=1)
        )
        return
    print_summary(predictions)
    if predictions.skipped:
        print(f"Unreadable images ({len(predictions.skipped):,}): {skipped}")
    print(f"Predictions: {out}")


def demo(
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to put the images and the run.")] = Path("unida-demo"),
    backbone: options.Backbone = None,
    weights: options.Weights = None,
    device: options.Device = None,
) -> None:
    """Try it on images that are drawn on the spot. Only the backbone is downloaded."""
    from unida.benchmark.demo import GONE, NEW, SHARED, draw_demo

    mark = out / ".unida-demo"
    if not mark.exists() and (taken := [name for name in ("catalogue", "walls", "run") if os.path.lexists(out / name)]):
        raise UnidaError(f"{out / taken[0]} is not the demo's, and would be replaced. Choose another folder.")
    write_bytes(mark, b"")
    source, target = draw_demo(out)
    print(f"Drew clean icons in {source} and shapes painted on walls in {target}.")
    print(f"In both: {', '.join(SHARED)}. Gone from the walls: {', '.join(GONE)}. New there: {', '.join(NEW)}.")
    print(f"\n$ unida adapt {source} {target} --out {out / 'run'}", flush=True)
    adapt([source, target], out / "run", backbone=backbone, weights=weights, device=device, overwrite=True)
    print(f"\n$ unida evaluate {out / 'run'} {target}")
    evaluate(out / "run", target)
