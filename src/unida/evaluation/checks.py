"""Setting a run's acceptance cut from the user's checks of a random sample."""

import logging
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from unida.data.classes import UNKNOWN
from unida.data.columns import Columns
from unida.errors import UnidaError
from unida.evaluation.acceptance import Acceptance, acceptance_cut
from unida.runs.learning import random_sample
from unida.runs.result import Result
from unida.runs.user_labels import read_in_turn

log = logging.getLogger(__name__)


def accept(result: Result, checked: Any, precision: float, columns: Columns) -> tuple[Result, Acceptance]:
    """`checked` gives true labels, as a file or a mapping. The right answer for a class that it lacks is unknown."""
    data, predictions, classes = result.data, result.predictions, result.model.classes
    truth = read_in_turn([checked], data.target.names, classes, data.former, columns, data.target.pictures)
    pool = ~data.labelled & ~data.target.blank
    if not (rows := [row for row in truth if pool[row]]):
        raise UnidaError(
            "The model has learnt from every one of these images, so they cannot test it. "
            "Check a new sample from `unida suggest --random`."
        )
    if len(rows) < len(truth):
        log.warning("Checks of blank or labelled images do not count: %s.", len(truth) - len(rows))
    drawn, digests = random_sample(data, len(rows), result.record["seed"]), data.target.digests
    if not {digests[row] for row in drawn} <= {digests[row] for row in rows}:
        log.warning(
            "These checks are not the first %s of `unida suggest --random`. "
            "The guarantee holds only if they were drawn at random, and none was skipped.",
            f"{len(rows):,}",
        )
    right = predictions.label[rows] == np.array(
        [truth[row] if truth[row] in classes else UNKNOWN for row in rows], object
    )
    found = acceptance_cut(predictions.confidence[pool], predictions.confidence[rows], right, precision)
    accepted = None if found.cut is None else np.where(pool, predictions.confidence >= found.cut, data.labelled)
    record = result.record | {"acceptance": asdict(found) | {"right": int(right.sum())}}
    return Result(replace(result.model, cut=found.cut), data, replace(predictions, accepted=accepted), record), found
