"""What a report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unida.data.images import Picture
from unida.model.predictions import Predictions


@dataclass(frozen=True)
class ReportData:
    predictions: Predictions  # of the target, with adapted embeddings and probabilities
    pictures: Sequence[Picture] | None  # one for each prediction; None when fitted on embeddings
    source_labels: Sequence[str]  # of a sample of the source that has every class
    source_pictures: Sequence[Picture] | None
    source_embeddings: np.ndarray
    strictness: float
    record: Mapping[str, Any]  # as in run.json
