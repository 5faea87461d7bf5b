"""Which backbone, exactly."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from unida.data.views import Framing, View
from unida.errors import UnidaError
from unida.features.weights import PINNED, SIGLIP, WEIGHTS, given_file, hub_file, sha256

log = logging.getLogger(__name__)

Depth = Literal["none", "last", "all"]

DEFAULT_BACKBONE = SIGLIP
FAST_SIDE = 11 / 14  # of the usual side; a step smaller loses twice as much accuracy


@dataclass(frozen=True)
class Spec:
    """All that is needed to build the same backbone again. A saved model holds it."""

    name: str
    weights: str | None  # a local file; None is the hub's
    sha256: str
    size: int
    view: View
    finetune: Depth
    live: bool  # the trunk sees random crops and its batch norm follows the data
    fast: bool = False  # `size` was reduced for speed
    revision: str | None = None  # of the hub's repository
    version: int = 1  # from 2, timm's EVA family, which holds DINOv3, is cut and pooled as a ViT

    @property
    def framing(self) -> Framing:
        return Framing(self.view, self.size)

    def checked_weights(self) -> Path:
        """The weights file, downloaded if need be."""
        file = given_file(self.weights) if self.weights else _download(self.name, self.revision)
        if sha256(file) != self.sha256:
            raise UnidaError(
                f"{file} is not the weights that this model was trained on (SHA-256 {self.sha256}). "
                "Give those with --weights."
            )
        return file


def specify(
    name: str = DEFAULT_BACKBONE,
    weights: Path | None = None,
    size: int | None = None,
    view: View = "whole",
    finetune: Depth = "none",
    live: bool = False,
    fast: bool = False,
) -> Spec:
    name, weights = without_path(name, weights)
    given = None if weights is None else str(given_file(weights).absolute())
    usual_size = _usual_size(name, given)
    if given:
        revision, checksum = None, sha256(Path(given))
    elif name in PINNED:
        revision, checksum = PINNED[name]
    else:
        file = _download(name, None)
        revision, checksum = file.parent.name, sha256(file)
    size = size or (_fast_size(name, usual_size) if fast else usual_size)
    return Spec(name, given, checksum, size, view, finetune, live, fast, revision, version=2)


def without_path(name: str, weights: Path | None) -> tuple[str, Path | None]:
    """A `local-dir:` name hands its folder to the weights, since a name gets deployed and mailed."""
    if not name.startswith("local-dir:"):
        return name, weights
    folder = Path(name.removeprefix("local-dir:"))
    return f"local-dir:{folder.name}", weights or folder


def _usual_size(name: str, weights: str | None) -> int:
    if name == SIGLIP:
        return 224
    from unida.features.networks import describe

    # DINOv2 lists the 518 px of its last training phase; it is evaluated at 224 px.
    described = describe(name, weights)
    return 224 if "dinov2" in described.architecture else described.config.input_size[-1]


def _fast_size(name: str, usual_size: int) -> int:
    if not (patch := re.search(r"patch(8|14|16|32)", name)):
        log.warning("--fast changes nothing here: it gives a ViT fewer patches.")
        return usual_size
    return round(usual_size * FAST_SIDE / int(patch[1])) * int(patch[1])


def _download(name: str, revision: str | None) -> Path:
    if name == SIGLIP:
        return hub_file(name, WEIGHTS, revision)
    from unida.features.networks import describe

    described = describe(name, None)
    if not described.config.hf_hub_id:
        raise UnidaError(f"The hub has no weights for {name}. Give a file with --weights.")
    repository, _, asked = described.config.hf_hub_id.partition("@")
    return hub_file(repository, described.config.hf_hub_filename or WEIGHTS, revision or asked or None)
