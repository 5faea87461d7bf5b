"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unida.errors import UnidaError

Run = Annotated[Path, Argument(metavar="RUN", help="The --out of `unida adapt`.")]
Recipe = Annotated[str | None, Option(metavar="NAME", help="A named set of settings, such as paper. [default: quick]")]
Changes = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; may be repeated.")]
Backbone = Annotated[
    str | None, Option(metavar="NAME", help="A timm model. [default: SigLIP 2; DINOv2-B for others than auto]")
]
Weights = Annotated[Path | None, Option(metavar="FILE", help="The backbone's weights, in place of a download.")]
Finetune = Annotated[str | None, Option(metavar="none|last|all", help="How much of the backbone trains.")]
Device = Annotated[str | None, Option(metavar="cuda|mps|cpu", help="[default: the fastest present]")]
Precision = Annotated[str | None, Option(metavar="float32|bfloat16", help="[default: bfloat16 where it is native]")]
Root = Annotated[Path | None, Option(metavar="FOLDER", help="Where a list's paths start. [default: its own folder]")]
OwnMethod = Annotated[str | None, Option(metavar="MODULE:CLASS", help="The run's method, if it is not built in.")]
STRICTNESS = "From 0 to 1. Higher misses fewer unknown images and rejects more good ones."
NewStrictness = Annotated[float | None, Option(help=f"{STRICTNESS} [default: the run's]")]
OverwriteFile = Annotated[bool, Option("--overwrite", help="Replace an earlier output, unless it was edited.")]
OverwriteRun = Annotated[bool, Option("--overwrite", help="Replace a finished run.")]
LABELS = "A path,label table of a few target images. New names become classes. May be repeated; a later label wins."
Labels = Annotated[list[Path] | None, Option(metavar="FILE", help=LABELS)]
CLASSES = "A class on each line, or a table of name and description. A class needs no picture."
Classes = Annotated[Path | None, Option(metavar="FILE", help=CLASSES)]
PathColumn = Annotated[str | None, Option(metavar="NAME", help="A table's column of images, where that is in doubt.")]
LabelColumn = Annotated[str | None, Option(metavar="NAME", help="A table's column of labels, where that is in doubt.")]


def parse_changes(changes: list[str] | None) -> dict[str, str]:
    pairs = [change.partition("=") for change in changes or ()]
    if bad := [key for key, sign, _ in pairs if not sign]:
        raise UnidaError(f"--set takes KEY=VALUE, as in --set lr=0.01, not {bad[0]!r}.")
    return {key.strip().replace("-", "_"): value.strip() for key, _, value in pairs}
