"""Finding a backbone's files, and naming them by their hash."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from unida.errors import UnidaError
from unida.features.cache import Cache
from unida.guard import checksum

SIGLIP = "google/siglip2-base-patch16-224"
WEIGHTS = "model.safetensors"
QUICK_TO_HASH = 20_000_000  # bytes


class Release(NamedTuple):
    revision: str
    sha256: str


# The defaults stay the same whatever their owners upload.
PINNED = {
    SIGLIP: Release(
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"
    ),
    "vit_base_patch14_dinov2.lvd142m": Release(
        "4685c99dabffe5affac90bd99dbffd25801ae58d", "55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b"
    ),
    "resnet50.tv_in1k": Release(
        "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa", "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888"
    ),
}


def given_file(place: str | Path) -> Path:
    """The weights that a user named: the file, or its folder."""
    file = Path(place) / WEIGHTS if Path(place).is_dir() else Path(place)
    if not file.is_file():
        raise UnidaError(f"The weights file {file} does not exist. Give its place with --weights.")
    return file


def hub_file(repository: str, filename: str, revision: str | None) -> Path:
    """Downloaded once, and then found without a network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, filename, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, filename, revision=revision))
    except Exception as error:  # the hub client passes on its HTTP library's own errors
        raise UnidaError(
            f"Could not download {filename} from https://huggingface.co/{repository} ({type(error).__name__}). "
            "Fetch that repository's files into a folder, and give it with --weights."
        ) from error


def sha256(path: Path) -> str:
    """That of a large file is cached until the file changes."""
    status = path.stat()
    if status.st_size < QUICK_TO_HASH:
        return checksum(path)
    key = repr((path.resolve(), status.st_size, status.st_ctime_ns, status.st_mtime_ns)).encode()
    with closing(Cache()) as cache:
        if (known := cache.get(key)) is None:
            cache.put({key: (known := bytes.fromhex(checksum(path)))})
    return known.hex()
