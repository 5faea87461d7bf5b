"""The straight line: images become features, features become a model, and the model answers."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unida.data.classes import match_class
from unida.data.inputs import ImageList
from unida.errors import UnidaError
from unida.methods import DEFAULT
from unida.methods.plan import Plan
from unida.model.domain import Domain
from unida.model.model import Model, embed
from unida.model.predictions import Predictions
from unida.runs import record
from unida.runs.data import RunData
from unida.runs.learning import ActiveLearner, fit_auto, group_names
from unida.runs.result import Result
from unida.runs.user_labels import by_digest

Watcher = Callable[[str, int, Predictions], None]


class Inputs(NamedTuple):
    source: ImageList
    labels: Sequence[str]
    target: ImageList
    descriptions: Mapping[str, str]  # from `--classes`
    user_labels: Mapping[int, str]  # by position in the target, oldest first


def fit(
    plan: Plan, inputs: Inputs, checkpoint: Path | None, watch: Watcher | None
) -> tuple[Result, dict[str, np.ndarray]]:
    """Also returns the inner scores that a paper's method has for each target image."""
    started, (source_images, labels, target_images, descriptions, user_labels) = time.perf_counter(), inputs
    _check(plan, inputs)  # before the slow part
    spec = plan.spec(pixels=not isinstance(target_images.items, np.ndarray))
    found: dict[str, Any] = {"findings": {}, "warnings": [], "curves": {}}
    if plan.trains:
        from unida.training.fitting import train  # the branch that needs torch

        training = train(plan, spec, source_images, labels, target_images, user_labels, checkpoint, watch)
        model, source, target, scores = training.model, training.source, training.target, training.image_scores
        figures, warnings = dict(training.findings.figures), training.findings.warnings
        found = {"findings": figures, "warnings": warnings, "curves": training.curves}
    else:
        target = Domain.of(target_images, embed(target_images.items, spec, plan.hardware))
        source = Domain([], [], target.features[:0], target.blank[:0], target.pictures and [])
        if labels:
            source = Domain.of(source_images, embed(source_images.items, spec, plan.hardware), labels)
        target.check_visible()
        dim, scores = target.features.shape[1], {}
        model = Model(plan.name, plan.settings.model_dump(), [], dim, spec, plan.strictness)
    data = RunData(source, target, descriptions, by_digest(user_labels, target_images.names, target))
    plan.check_classes(data.classes)
    model = replace(model, uses_names=plan.uses_names, labelled=data.labels)
    return finish(model, data, record.of_plan(plan, spec) | found, started), scores


def finish(model: Model, data: RunData, known: Mapping[str, Any], started: float) -> Result:
    """Fit the default method, if it is the model's, and answer for the target. `known` starts the record."""
    model, found = _auto_with_labels(model, data) if model.method == DEFAULT else (model, {})
    predictions = model.predict(data.target)
    if model.method == DEFAULT:
        found["group_names"] = group_names(model, data, predictions)
    seconds = round(time.perf_counter() - started, 2)
    return Result(model, data, predictions, record.complete({**known, **found, "seconds": seconds}, data, predictions))


def spelt_as(descriptions: Mapping[str, str], classes: Collection[str]) -> dict[str, str]:
    """`--classes`, with the names that the run has already in the run's spelling."""
    return {match_class(name, classes).name or name: text for name, text in descriptions.items()}


def _auto_with_labels(model: Model, data: RunData) -> tuple[Model, dict[str, Any]]:
    model, fit = fit_auto(model, data)
    learner = ActiveLearner(model, data) if data.labels else None
    return learner.model if learner else model, record.of_fit(fit, data, learner)


def _check(plan: Plan, inputs: Inputs) -> None:
    if inputs.descriptions and plan.name != DEFAULT:
        raise UnidaError(f"Only {DEFAULT} reads class names. Leave out --classes, or --method.")
    if not inputs.labels and (plan.trains or not inputs.descriptions):
        fix = "Give one" if plan.trains else "Give one before the target, or name the classes with --classes"
        raise UnidaError(f"There is no source. {fix}, as in: unida adapt catalogue/ warehouse/ --out run/")
    plan.check_classes([*inputs.labels, *inputs.descriptions])
    source, target = (getattr(each.items, "shape", (0, None))[1] for each in (inputs.source, inputs.target))
    if inputs.labels and source != target:
        if source is None or target is None:
            raise UnidaError("One domain is images and the other embeddings. Give both in the same form.")
        raise UnidaError(
            f"Source embeddings have {source} dimensions and target ones {target}. Use one model for both."
        )
