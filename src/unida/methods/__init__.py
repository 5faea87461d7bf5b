"""The methods by name. `base`, `stages`, `settings` and `parts` are the interface for writing one."""

import sys
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from unida.errors import UnidaError
from unida.methods.settings import Configurable

if TYPE_CHECKING:
    from unida.methods.base import Method as Method

DEFAULT = "auto"
METHODS = {
    "auto": "auto:Auto",
    "source-only": "source_only:SourceOnly",
    "dance": "dance:Dance",
    "ros": "ros:Ros",
    "dann": "dann:Dann",
    "osbp": "osbp:Osbp",
    "sta": "sta:Sta",
    "uan": "uan:Uan",
    "etn": "etn:Etn",
    "ovanet": "ovanet:OvaNet",
    "cdan": "cdan:Cdan",
    "mdd": "mdd:Mdd",
    "safn": "safn:Safn",
    "san": "san:San",
}


def __getattr__(name: str) -> Any:
    if name != "Method":
        raise AttributeError(f"module 'unida.methods' has no attribute {name!r}")
    return resolve_name("unida.methods.base:Method")  # on first use, since it imports torch


def find_method(method: str | type[Configurable]) -> type[Configurable]:
    """A built-in method by name, or a researcher's own class, given as such or as `package.module:Class`."""
    found: object = method
    if method in METHODS:
        found = resolve_name(f"unida.methods.{METHODS[method]}")
    elif isinstance(method, str) and ":" in method:
        sys.path.append("")  # as `python -m` would, so that a file in the working folder is found
        try:
            found = resolve_name(method)
        except (ImportError, AttributeError, ValueError) as error:
            raise UnidaError(f"Could not import {method} ({error}). Write it as package.module:Class.") from error
        finally:
            sys.path.pop()
    if not (isinstance(found, type) and issubclass(found, Configurable)):
        raise UnidaError(
            f"There is no method {method!r}. Choose from: {', '.join(METHODS)}; or a subclass of unida.methods.Method."
        )
    return found


def method_name(method: type[Configurable]) -> str:
    built_in = (name for name, place in METHODS.items() if place.endswith(f":{method.__name__}"))
    return next(
        (name for name in built_in if find_method(name) is method), f"{method.__module__}:{method.__qualname__}"
    )
