"""Finding a backbone's weights, and naming them by their hash."""

import difflib
import hashlib
from functools import cache
from pathlib import Path

import timm
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from timm.models import PretrainedCfg

from unida.errors import UnidaError


def pretrained_config(name: str) -> PretrainedCfg:
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError:  # a known architecture with an unknown tag
        config = None
    if config is None:
        close = difflib.get_close_matches(name, timm.list_pretrained(), n=3, cutoff=0.4)
        raise UnidaError(f"timm has no model {name!r}. Try: {', '.join(close) or 'resnet50.tv_in1k'}.")
    return config


def weights_file(name: str, given: str | None) -> Path:
    """The given file, or the hub's, which is downloaded once and then found without a network."""
    if given is not None:
        if not Path(given).is_file():
            raise UnidaError(f"The weights file {given} does not exist. Give its place with --weights.")
        return Path(given)
    config = pretrained_config(name)
    if not config.hf_hub_id:
        raise UnidaError(f"The hub has no weights for {name}. Give a file with --weights.")
    filename = config.hf_hub_filename or "model.safetensors"
    cached = try_to_load_from_cache(config.hf_hub_id, filename)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(config.hf_hub_id, filename))
    except Exception as error:  # the hub client passes on its HTTP library's own errors
        raise UnidaError(
            f"Could not download {name} ({type(error).__name__}). Fetch {filename} from "
            f"https://huggingface.co/{config.hf_hub_id} and give it with --weights."
        ) from error


def sha256(path: Path) -> str:
    status = path.stat()
    return _sha256(path.resolve(), status.st_size, status.st_ctime_ns, status.st_mtime_ns)


@cache
def _sha256(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
