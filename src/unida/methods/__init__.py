"""The methods by name. `base`, `stages`, `settings` and `parts` are the interface for writing one."""

from importlib import import_module

from unida.errors import UnidaError
from unida.methods.base import Method

DEFAULT = "dance"
METHODS = {
    "source-only": "source_only:SourceOnly",
    "dance": "dance:Dance",
    "ros": "ros:Ros",
}


def find_method(name: str) -> type[Method]:
    if name not in METHODS:
        raise UnidaError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    module, attribute = METHODS[name].split(":")
    return getattr(import_module(f"unida.methods.{module}"), attribute)
