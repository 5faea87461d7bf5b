"""Everything that a fit needs but the data."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from unida.data.classes import ordered_classes
from unida.errors import UnidaError, some
from unida.features.hardware import Hardware
from unida.features.spec import Spec, specify, without_path
from unida.methods import DEFAULT, find_method, method_name
from unida.methods.settings import Configurable, Settings


@dataclass(frozen=True)
class Plan:
    method: type[Configurable]
    settings: Settings
    weights: Path | None
    seed: int
    strictness: float
    uses_names: bool
    hardware: Hardware

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """From the parameters of an `Adapter`."""
        if not isinstance(seed := given["seed"], int | np.integer) or not 0 <= seed < 2**32:
            raise UnidaError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
        method, weights = find_method(given["method"]), given["weights"] and Path(given["weights"])
        options = {name: given[name] for name in ("backbone", "finetune", "fast") if given[name]}
        settings = method.configure(given["recipe"], dict(given["settings"] or {}) | options)
        backbone, weights = without_path(settings.backbone, weights)
        settings = settings.model_copy(update={"backbone": backbone})
        strictness = checked_strictness(given["strictness"]) * (given["unknowns"] and settings.rejects)
        hardware = Hardware.find(given["device"], given["precision"])
        return cls(method, settings, weights, int(seed), strictness, bool(given["names"]), hardware)

    @property
    def name(self) -> str:
        return method_name(self.method)

    @property
    def trains(self) -> bool:
        """Whether it takes gradient steps, as the default method does only to fine-tune."""
        return self.name != DEFAULT or self.settings.finetune != "none"

    def spec(self, pixels: bool) -> Spec | None:
        """The backbone, unless the user gives embeddings."""
        settings = self.settings
        if pixels:
            live = settings.live and self.trains
            options = settings.size, settings.view, settings.finetune, live, settings.fast
            return specify(settings.backbone, self.weights, *options)
        if settings.finetune != "none" or settings.live:
            raise UnidaError("Fine-tuning and paper recipes need pixels, not embeddings. Give images, or drop them.")
        return None

    def check_classes(self, labels: Iterable[str]) -> None:
        """Names that only the user's labels give do not count."""
        if len(classes := ordered_classes(labels)) < self.method.least_classes:
            raise UnidaError(
                f"{self.name} needs at least {self.method.least_classes} classes, and the source has only: "
                f"{some(classes) or 'none'}. Check that the source is the folder that holds the class folders."
            )


def checked_strictness(strictness: float) -> float:
    if not 0 <= strictness <= 1:
        raise UnidaError(f"Strictness runs from 0 (reject nothing) to 1 (reject everything), not {strictness}.")
    return float(strictness)
