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

ARGUMENTS = ("recipe", "strictness", "weights", "device", "precision", "names")  # an Adapter's; other keys are settings
NO_NAMES = "no-names"


@dataclass(frozen=True, eq=False)
class Configuration:
    label: str
    method: str
    changes: Mapping[str, Any]
    swept: Mapping[str, str] = field(default_factory=dict)
    dataset: str = ""  # what `{dataset}` stands for in a value

    @classmethod
    def parse(cls, text: str) -> "Configuration":
        """`[LABEL: ]METHOD [no-names] [KEY=VALUE]...`"""
        label, _, described = text.rpartition(": ")
        try:
            method, *words = shlex.split(described.replace("\\", "\\\\"))  # a backslash belongs to a Windows path
            pairs = (("names", "false") if word == NO_NAMES else word.split("=", 1) for word in words)
            changes = {key.replace("-", "_"): value for key, value in pairs}
        except ValueError:
            raise UnidaError(f"--method takes a name and settings, as in 'dance clustering=0', not {text!r}.") from None
        return cls(label.strip() or described.strip(), method, changes)

    @property
    def name(self) -> str:
        return self.name_without(None)

    @cached_property
    def recipe(self) -> tuple[str, object, float]:
        """Equal for two configurations that train and decide alike, however they are written."""
        plan = self.adapter().plan()
        return self.method, plan.settings, plan.strictness

    @cached_property
    def identity(self) -> str:
        """Only hardware that was asked for is part of it, so that another machine can tabulate finished runs."""
        adapter = self.adapter()
        files = [sha256(file) for value in self._values().values() if (file := Path(str(value))).is_file()]
        return repr((self.recipe, files, adapter.device, adapter.precision, self._values().get("names")))

    def on(self, dataset: str) -> "Configuration":
        return replace(self, dataset=dataset)

    def name_without(self, left_out: str | None) -> str:
        return " ".join([self.label, *(f"{key}={value}" for key, value in self.swept.items() if key != left_out)])

    def takes(self, key: str) -> bool:
        return key in ARGUMENTS or key in find_method(self.method).settings_type.model_fields

    def adapter(self, seed: int = 0) -> Adapter:
        settings = self._values()
        arguments = {key: settings.pop(key) for key in ARGUMENTS if key in settings}
        try:
            arguments["strictness"] = float(arguments.get("strictness", Adapter.strictness))
            if "names" in arguments:
                arguments["names"] = _truth(arguments["names"])
            return Adapter(self.method, settings=settings, seed=seed, **arguments)
        except ValueError as error:
            raise UnidaError(f"{self.name}: {error}") from None

    def _values(self) -> dict[str, Any]:
        return {
            key: str(value).replace("{dataset}", self.dataset) if "{dataset}" in str(value) else value
            for key, value in {**self.changes, **self.swept}.items()
        }


def make_configurations(
    methods: Sequence[str], shared: Mapping[str, Any], sweeps: Mapping[str, list[str]]
) -> list[Configuration]:
    """A shared or swept setting reaches the methods that have it, unless a variant sets it itself."""
    variants = [Configuration.parse(text) for text in dict.fromkeys(methods)]
    for key in (*shared, *sweeps):
        if not any(variant.takes(key) for variant in variants):
            known = {name: None for each in variants for name in find_method(each.method).settings_type.model_fields}
            raise UnidaError(f"No chosen method has a setting {key!r}. Choose from: {', '.join(known)}.")
    configurations = [configuration for variant in variants for configuration in _expanded(variant, shared, sweeps)]
    names = [configuration.name for configuration in configurations]
    for configuration in configurations:
        if names.count(configuration.name) > 1:
            raise UnidaError(
                f"Two methods are called {configuration.name!r}. Give each its own label, as in 'mine: dance'."
            )
    return configurations


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"names is true or false, not {text!r}.")
    return text.lower() == "true"


def _expanded(
    variant: Configuration, shared: Mapping[str, Any], sweeps: Mapping[str, list[str]]
) -> Iterator[Configuration]:
    changes = {key: value for key, value in shared.items() if variant.takes(key)} | dict(variant.changes)
    keys = [key for key in sweeps if variant.takes(key) and key not in variant.changes]
    for values in product(*(sweeps[key] for key in keys)):
        yield replace(variant, changes=changes, swept=dict(zip(keys, values, strict=True)))
