"""`unida sort` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unida.cli import options
from unida.guard import check_output


def sort(
    run: options.Run,
    out: Annotated[Path, Option(metavar="FOLDER", help="A new folder, which gets a subfolder for each label.")],
    link: Annotated[bool, Option("--link", help="Make symbolic links, not copies.")] = False,
    root: Annotated[Path | None, Option(metavar="FOLDER", help="Where the target is, if it has moved.")] = None,
) -> None:
    """Copy the target's images into a folder for each label."""
    from unida.runs.folder import Run
    from unida.runs.sorting import sort_images

    print(f"{'Linked' if link else 'Copied'} {sort_images(Run(run), out, link, root):,} images into {out}")


def export(
    run: options.Run,
    out: Annotated[Path, Option(metavar="MODEL.onnx", help="Where to write the model.")],
    strictness: options.NewStrictness = None,
    overwrite: options.OverwriteFile = False,
    weights: options.Weights = None,
    method: options.OwnMethod = None,
) -> None:
    """Write a run's model as one ONNX file, which runs without torch."""
    check_output(out, overwrite)
    from unida.adapter import Adapter

    Adapter.load(run, weights=weights, method=method, device="cpu").export(out, strictness=strictness)
    print(f"Model: {out} ({out.stat().st_size / 1e6:,.0f} MB)")
