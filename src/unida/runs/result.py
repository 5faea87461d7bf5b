"""A finished run, in memory."""

from dataclasses import dataclass
from typing import Any

from unida.model.model import Model
from unida.model.predictions import Predictions
from unida.runs.data import RunData


@dataclass(frozen=True, eq=False)
class Result:
    model: Model
    data: RunData
    predictions: Predictions  # the model's, for the target
    record: dict[str, Any]  # as in run.json
