"""A model's two files. They hold data under a named kind of predictor, never code or a path on this machine."""

import hashlib
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from unida.errors import UnidaError
from unida.features.hardware import Hardware
from unida.features.spec import Spec
from unida.features.weights import given_file
from unida.files import write_bytes, write_json
from unida.methods import DEFAULT, METHODS, find_method, method_name
from unida.model.anchors import AnchorClassifier
from unida.model.model import Model, Trained
from unida.runs.folder import FORMAT, Run, damaged

ANCHORS, NETWORK = "anchors-1", "network-1"  # a change to what a kind computes needs a new kind


def save_model(model: Model, run: Run) -> None:
    anchors = {f"anchors.{name}": each for name, each in model.anchors.tensors.items()} if model.anchors else {}
    tensors = anchors | (model.network.tensors if model.network else {})
    content = safetensors.numpy.save({name: np.asarray(each, order="C") for name, each in tensors.items()})
    write_bytes(run.tensors, content)
    spec = model.spec and replace(model.spec, weights=model.spec.weights and Path(model.spec.weights).name)
    description = {
        "format": FORMAT,
        "predictor": ANCHORS if model.anchors else NETWORK,
        **{key: getattr(model, key) for key in ("method", "classes", "integer_labels", "dim")},
        "settings": {**model.settings, **({"rule": Path(rule).name} if (rule := model.settings.get("rule")) else {})},
        "backbone": spec and asdict(spec),
        **{key: getattr(model, key) for key in ("uses_names", "strictness", "cut")},
        "labelled": dict(model.labelled),
        "tensors_sha256": hashlib.sha256(content).hexdigest(),
    }
    write_json(run.description, description)


def load_model(run: Run, hardware: Hardware, weights: Path | None, named: Any) -> Model:
    """`named` is the method's class, if that is not built in."""
    saved, refusal = run.describe(), damaged(f"The model in {run.folder}")
    if (kind := saved.get("predictor", NETWORK)) not in (ANCHORS, NETWORK):
        raise UnidaError(f"{run.folder} holds a predictor of the kind {kind}, which this unida lacks. Upgrade unida.")
    try:
        content = run.tensors.read_bytes()
        if hashlib.sha256(content).hexdigest() != saved["tensors_sha256"]:
            raise refusal
        tensors, spec = safetensors.numpy.load(content), _spec(run, saved, weights)
        anchors = {n.removeprefix("anchors."): tensors.pop(n) for n in list(tensors) if n.startswith("anchors.")}
        model = Model(
            **{key: saved[key] for key in ("method", "classes", "integer_labels", "dim", "strictness")},
            settings=_settings(run, saved["settings"]),
            spec=spec,
            anchors=AnchorClassifier(anchors) if kind == ANCHORS else None,
            network=_network(saved, named, spec, hardware, tensors) if tensors else None,
            uses_names=saved.get("uses_names", True),
            labelled=dict(saved.get("labelled", {})),
            cut=saved.get("cut"),
        )
        if model.scores(np.ones((1, model.dim), np.float32)).probabilities.shape[1] != len(model.classes) + 1:
            raise refusal
    except (FileNotFoundError, KeyError, TypeError, RuntimeError) as error:
        raise refusal from error
    return model


def saved_method(saved: str, named: Any) -> Any:
    """A model file never chooses code to run, so only the caller can name a class that is not built in."""
    if saved in METHODS:
        return find_method(saved)
    if named is None:
        raise UnidaError(
            f"This model's method is {saved}, which is not built in. If you trust it, name it with --method."
        )
    method = find_method(named)
    if method.__qualname__ != saved.rpartition(":")[2]:  # its module may have moved
        raise UnidaError(f"This model's method is {saved}, not {method_name(method)}. Name that class.")
    return method


def _settings(run: Run, saved: dict[str, Any]) -> dict[str, Any]:
    """The place of a rule of the user's own, which only `update` needs, is kept in the record."""
    return run.read_record()["settings"] if saved.get("rule") and run.record.exists() else saved


def _spec(run: Run, saved: dict[str, Any], weights: Path | None) -> Spec | None:
    if not saved["backbone"]:
        return None
    spec = Spec(**saved["backbone"])
    if weights:
        spec = replace(spec, weights=str(given_file(weights).absolute()))
        spec.checked_weights()
    elif spec.weights and run.record.exists():
        spec = replace(spec, weights=run.read_record().get("weights") or spec.weights)
    return spec


def _network(saved: dict[str, Any], named: Any, spec: Spec | None, hardware: Hardware, tensors: dict) -> Trained:
    from unida.methods.format1 import ClusterClassifier  # these need torch
    from unida.methods.source_only import SourceOnly
    from unida.training.network import load_network

    method, settings, classes = saved_method(saved["method"], named), saved["settings"], len(saved["classes"])
    if saved["format"] == 1:
        tensors = {re.sub(r"^pins\.", "overrides.", name): tensor for name, tensor in tensors.items()}
        method = ClusterClassifier if saved["method"] == DEFAULT else method
    elif saved["method"] == DEFAULT:  # only the tail is used, which was trained as source-only
        method, settings, classes = SourceOnly, {}, len(tensors["method.prototypes.weight"])
    return load_network(method, method.settings_type.checked(settings), classes, saved["dim"], spec, hardware, tensors)
