"""What is compared: methods, their variants, and swept settings."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from unida.adapter import Adapter
from unida.errors import UnidaError
from unida.features.weights import sha256
from unida.methods import find_method
from unida.methods.settings import Settings

ARGUMENTS = ("recipe", "strictness", "weights", "device", "precision")  # of an Adapter; any other key is a setting


@dataclass(frozen=True, eq=False)
class Configuration:
    label: str
    method: str
    changes: Mapping[str, Any]
    swept: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Configuration":
        """`[LABEL: ]METHOD [KEY=VALUE]...`"""
        label, _, described = text.rpartition(": ")
        try:
            method, *words = shlex.split(described.replace("\\", "\\\\"))  # a backslash belongs to a Windows path
            changes = {key.replace("-", "_"): value for key, value in (word.split("=", 1) for word in words)}
        except ValueError:
            raise UnidaError(f"--method takes a name and settings, as in 'dance clustering=0', not {text!r}.") from None
        return cls(label.strip() or described.strip(), method, changes)

    @property
    def name(self) -> str:
        return self.name_without(None)

    @cached_property
    def recipe(self) -> tuple[str, Settings, float]:
        """Equal for two entrants that train and decide alike, however they are written."""
        plan = self.adapter().plan()
        return self.method, plan.settings, plan.strictness

    @cached_property
    def identity(self) -> str:
        """Only hardware that was asked for is part of it, so that another machine can tabulate finished runs."""
        adapter = self.adapter()
        weights = adapter.weights and sha256(Path(adapter.weights))
        return repr((self.recipe, weights, adapter.device, adapter.precision))

    def name_without(self, left_out: str | None) -> str:
        return " ".join([self.label, *(f"{key}={value}" for key, value in self.swept.items() if key != left_out)])

    def takes(self, key: str) -> bool:
        return key in ARGUMENTS or key in find_method(self.method).settings_type.model_fields

    def adapter(self, seed: int = 0) -> Adapter:
        settings = {**self.changes, **self.swept}
        arguments = {key: settings.pop(key) for key in ARGUMENTS if key in settings}
        try:
            arguments["strictness"] = float(arguments.get("strictness", Adapter.strictness))
            return Adapter(self.method, settings=settings, seed=seed, **arguments)
        except ValueError as error:
            raise UnidaError(f"{self.name}: {error}") from None


def make_entrants(
    methods: Sequence[str], shared: Mapping[str, Any], sweeps: Mapping[str, list[str]]
) -> list[Configuration]:
    """A shared or swept setting reaches the methods that have it, unless a variant sets it itself."""
    variants = [Configuration.parse(text) for text in dict.fromkeys(methods)]
    for key in (*shared, *sweeps):
        if not any(variant.takes(key) for variant in variants):
            known = {name: None for each in variants for name in find_method(each.method).settings_type.model_fields}
            raise UnidaError(f"No chosen method has a setting {key!r}. Choose from: {', '.join(known)}.")
    entrants = [entrant for variant in variants for entrant in _expanded(variant, shared, sweeps)]
    names = [entrant.name for entrant in entrants]
    for entrant in entrants:
        if names.count(entrant.name) > 1:
            raise UnidaError(f"Two methods are called {entrant.name!r}. Give each its own label, as in 'mine: dance'.")
        entrant.adapter()  # mistakes show before any data is read
    return entrants


def _expanded(
    variant: Configuration, shared: Mapping[str, Any], sweeps: Mapping[str, list[str]]
) -> Iterator[Configuration]:
    changes = {key: value for key, value in shared.items() if variant.takes(key)} | dict(variant.changes)
    keys = [key for key in sweeps if variant.takes(key) and key not in variant.changes]
    for values in product(*(sweeps[key] for key in keys)):
        yield replace(variant, changes=changes, swept=dict(zip(keys, values, strict=True)))
