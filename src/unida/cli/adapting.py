"""`unida adapt`, `predict` and `demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unida.cli import options
from unida.cli.evaluating import evaluate
from unida.cli.printing import print_summary
from unida.errors import UnidaError
from unida.progress import speaks


def adapt(
    places: Annotated[
        list[Path],
        Argument(
            metavar="SOURCE... TARGET",
            help="Each source is a folder of class folders, a `path label` list or a CSV. "
            "The target is any folder or list of images.",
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
    fast: Annotated[bool, Option("--fast", help="Embed in 8-bit integers on an x86 CPU.")] = False,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A path,label CSV of a few target images. New names become classes.")
    ] = None,
    strictness: Annotated[float, Option(help=options.STRICTNESS)] = 0.5,
    no_unknowns: Annotated[bool, Option("--no-unknowns", help="Every target image is of a source class.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a finished run.")] = False,
    root: options.Root = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Learn from labelled images, and label those of a new domain.

    If it is interrupted, the same command goes on from where it stopped.
    """
    if len(places) < 2:
        raise UnidaError("Give a source and then a target, as in: unida adapt catalogue/ warehouse/ --out run/")
    from unida.runs.folder import Run

    run = Run(out)
    if speaks():
        run.claim(overwrite)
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
        device=device,
        precision=precision,
    )
    with distributed():
        adapter.fit(places[:-1], places[-1], labels=labels, root=root, checkpoint=run.checkpoint)
    if not speaks():
        return
    adapter.save(out, overwrite=overwrite)
    print_summary(adapter.predictions_, adapter.record_["findings"])
    if skipped := sum(len(adapter.record_[side]["skipped"]) for side in ("source", "target")):
        print(f"Unreadable images ({skipped:,}): {run.skipped}")
    print(f"Report: {run.report}\nPredictions: {run.predictions}\nModel: {run.folder}")


def predict(
    run: options.Run,
    images: Annotated[Path, Argument(metavar="IMAGES", help="A folder, a list or one image.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the predictions.")],
    strictness: options.NewStrictness = None,
    top: Annotated[int, Option(metavar="K", min=0, help="Add the K likeliest classes, with probabilities.")] = 0,
    batch_size: Annotated[int | None, Option(help="Images through the backbone at once.")] = None,
    overwrite: options.OverwriteFile = False,
    weights: options.Weights = None,
    method: options.OwnMethod = None,
    root: options.Root = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Label new images with a run's model."""
    from unida.data.tables import write_table
    from unida.runs.folder import claim_file

    skipped = out.parent / f"{out.stem}.skipped.csv"
    for file in (out, skipped) if speaks() else ():
        claim_file(file, overwrite)
    from unida import Adapter, distributed

    with distributed():
        adapter = Adapter.load(run, weights=weights, method=method, device=device, precision=precision)
        predictions = adapter.predict(images, root=root, strictness=strictness, batch_size=batch_size)
    if not speaks():
        return
    predictions.to_csv(out, top)
    print_summary(predictions, {})
    skipped.unlink(missing_ok=True)
    if predictions.skipped:
        write_table(skipped, ("path", "reason"), predictions.skipped.items())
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

    source, target = draw_demo(out)
    print(f"Drew clean icons in {source} and shapes painted on walls in {target}.")
    print(f"In both: {', '.join(SHARED)}. Gone from the walls: {', '.join(GONE)}. New there: {', '.join(NEW)}.")
    print(f"\n$ unida adapt {source} {target} --out {out / 'run'}", flush=True)
    adapt([source, target], out / "run", backbone=backbone, weights=weights, device=device, overwrite=True)
    print(f"\n$ unida evaluate {out / 'run'} {target}")
    evaluate(out / "run", target)
