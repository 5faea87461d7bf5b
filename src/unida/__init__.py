"""Universal domain adaptation: a class or "unknown" for each image of a new domain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unida.errors import UnidaError

if TYPE_CHECKING:
    from unida.adapter import Adapter
    from unida.evaluation.scoring import evaluate
    from unida.features.processes import distributed
    from unida.model.predictions import Predictions

__all__ = ["Adapter", "Predictions", "UnidaError", "distributed", "evaluate"]

# Imported on first use, so that `unida --help` does not wait for torch.
_HOMES = {
    "Adapter": "adapter",
    "Predictions": "model.predictions",
    "distributed": "features.processes",
    "evaluate": "evaluation.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unida' has no attribute {name!r}")
    return getattr(import_module(f"unida.{_HOMES[name]}"), name)
