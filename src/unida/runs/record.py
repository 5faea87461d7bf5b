"""What run.json says of a run: how it was made, what was found, and where its images were."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from unida.auto import Fit
from unida.data.classes import UNKNOWN, loosely
from unida.errors import some
from unida.features.engine import Engine
from unida.features.hardware import Hardware
from unida.features.spec import Spec
from unida.methods.plan import Plan
from unida.model.predictions import Predictions
from unida.runs.data import RunData
from unida.runs.learning import ActiveLearner

log = logging.getLogger(__name__)

ENOUGH_LABELS, ENOUGH = 10, 0.7  # and an expected accuracy, at which they have made up for domains that do not meet


def of_plan(plan: Plan, spec: Spec | None) -> dict[str, Any]:
    chosen = {"method": plan.name, "settings": plan.settings.model_dump(), "seed": plan.seed}
    return chosen | of_machine(spec, plan.hardware)


def of_machine(spec: Spec | None, hardware: Hardware) -> dict[str, Any]:
    libraries = ["unida", "torch", "timm", "pillow", "numpy", *["openvino"] * hardware.uses_openvino]
    return {
        "device": hardware.name,
        "precision": Engine(spec, hardware).arithmetic if spec else "float32",
        "weights": spec and spec.weights,  # kept out of the model's own files, which get deployed
        "versions": {name: version(name) for name in libraries},
    }


def of_fit(fit: Fit, data: RunData, learner: ActiveLearner | None) -> dict[str, Any]:
    """The default method's findings, before the user's labels or, with a `learner`, after them."""
    source, target = data.source, data.target
    accuracy = learner.expected_accuracy() if learner else fit.expected_accuracy
    share = fit.unknown_share if data.all_classes == data.classes else None  # new names take an unknown part of it
    figures = {"estimated unknown share": share and share.value, "held-out source accuracy": fit.source_accuracy}
    return {
        "findings": {name: float(value) for name, value in figures.items() if value is not None},
        "expected_accuracy": _estimate(accuracy),
        "unknown_share": _estimate(share),
        "far_apart": fit.far_apart and too_few_labels(data, accuracy.value),
        "suspects": [
            {"row": row, "path": source.names[row], "label": source.labels[row], "looks_like": data.classes[other]}
            for row, other in sorted(fit.suspects.items())
        ],
        "duplicates": [[source.names[row] for row in sorted(rows)] for rows in fit.duplicates],
        "contradictions": [
            {"row": row, "path": target.names[row], "label": data.labels[target.digests[row]]}
            for row in (learner.contradictions().tolist() if learner else ())
        ],
    }


def complete(known: Mapping[str, Any], data: RunData, predictions: Predictions) -> dict[str, Any]:
    """Add both domains and the warnings, and log those."""
    source, target, counts = data.source, data.target, Counter(data.source.labels)
    found = _warnings(known, data)
    brief, warnings = ([f"{what}: {some(cases, most)}." for what, cases in found.items()] for most in (4, 1_000))
    if headline := first_line(predictions, known.get("far_apart", False)):
        log.warning(headline, extra={"first_line": True})
    for warning in brief + known["warnings"]:
        log.warning(warning)
    labelled = zip(target.names, target.digests, strict=True) if data.labels else ()
    return {
        **known,
        "first_line": headline,
        "warnings": warnings + known["warnings"],  # with all their cases, for the report to unfold
        "source": {
            "places": source.places,
            "skipped": source.skipped,
            "counts": {name: counts[name] for name in predictions.classes},
        },
        "target": {
            "places": target.places,
            "base": target.base,
            "skipped": target.skipped,
            "taught": {path: data.labels[digest] for path, digest in labelled if digest in data.labels},
            "images": target.names,
        },
    }


def too_few_labels(data: RunData, expected_accuracy: float) -> bool:
    return len(data.labels) < ENOUGH_LABELS or expected_accuracy < ENOUGH


def first_line(predictions: Predictions, far_apart: bool) -> str | None:
    """What must be said before anything else, if the labels should not be taken as they are."""
    if far_apart:
        return "Label some images first: the target looks too unlike the classes to trust these labels."
    counts = Counter(predictions.label[predictions.label != UNKNOWN]).most_common()
    if not counts or counts[0][1] < 20:
        return None
    (name, count), others = counts[0], [size for _, size in counts[1:]]
    usual = np.median(np.repeat(others, others)) if others else 0  # the size of the median image's class
    confirmed = 0 if predictions.labelled is None else (predictions.label[predictions.labelled] == name).sum()
    if (share := count / len(predictions)) > 0.2 and count > 3 * usual and confirmed < 5:
        return f"Label some images first: one class, {name}, took {share:.0%} of them, and may hide others."
    return None


def _estimate(estimate: Any) -> dict[str, float] | None:
    return estimate and {key: float(getattr(estimate, key)) for key in ("value", "low", "high")}


def _warnings(known: Mapping[str, Any], data: RunData) -> dict[str, list[str]]:
    copies: dict[str, dict[str, str]] = defaultdict(dict)
    for digest, label, name in zip(data.source.digests, data.source.labels, data.source.names, strict=True):
        copies[digest][label] = name
    spellings = Counter(map(loosely, data.all_classes))
    found = {
        "The same source image is in several classes": [
            " = ".join(names.values()) for names in copies.values() if len(names) > 1
        ],
        "These classes differ only in case or spacing, and are kept apart": [
            repr(name) for name in sorted(data.all_classes, key=loosely) if spellings[loosely(name)] > 1
        ],
        "These source images look like another class": [
            f"{each['path']} ({each['looks_like']})" for each in known.get("suspects", ())
        ],
        "These labels disagree with those of similar images": [
            f"{each['path']} ({each['label']})" for each in known.get("contradictions", ())
        ],
    }
    return {what: cases for what, cases in found.items() if cases}
