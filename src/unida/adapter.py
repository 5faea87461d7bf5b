"""The Python interface: fit, predict, save, load."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from unida.data.inputs import ImageList, read_source, read_target
from unida.data.user_labels import read_user_labels
from unida.errors import UnidaError
from unida.features import processes
from unida.features.hardware import Hardware
from unida.methods import DEFAULT, Method, find_method
from unida.model.predictions import Predictions
from unida.runs.folder import Run
from unida.training.exporting import export_onnx
from unida.training.fitting import Plan, Watcher, fit
from unida.training.index import Problem
from unida.training.loaders import open_loader
from unida.training.model import Model
from unida.web.page import write_report
from unida.web.report_data import ReportData

Place = str | Path


@dataclass(eq=False)
class Adapter:
    """Learns from a labelled source and an unlabelled target; gives images a source class or "unknown".

    The arguments are the options of `unida adapt`. `settings` is `--set`, and `unknowns=False` is `--no-unknowns`.
    After `fit` or `load`, there are `classes_`, `predictions_` (for the target) and `record_` (as in run.json).
    """

    method: str | type[Method] = DEFAULT
    _: KW_ONLY
    recipe: str | None = None
    settings: Mapping[str, Any] | None = None
    backbone: str | None = None
    weights: Place | None = None
    finetune: str | None = None
    fast: bool = False
    seed: int = 0
    strictness: float = 0.5
    unknowns: bool = True
    device: str | None = None
    precision: str | None = None

    def __post_init__(self) -> None:
        self._model: Model | None = None
        self._material: ReportData | None = None  # after `fit`
        self._run: Run | None = None  # after `load`
        self._description: dict[str, Any] = {}  # of that run
        self.plan()  # mistakes show here, before any data is read

    def fit(
        self,
        source: Any,
        target: Any,
        *,
        labels: Place | Mapping[Any, Any] | None = None,
        root: Place | None = None,
        checkpoint: Place | None = None,
        watch: Watcher | None = None,
    ) -> Self:
        """Adapt from `source` to `target`.

        The source is one or several folders of class folders, list files or CSVs, or a pair (images, labels).
        The target, like such `images`, is a folder, a list file, image paths, PIL images or embeddings.
        `labels` teaches a few target images: a `path,label` file, or a mapping from `path` to name.
        `root` is the base of a list's paths. With a `checkpoint` file, an interrupted fit goes on from it.
        `watch(stage, step, predictions)` is called about 20 times a stage.
        """
        labelled, classes = read_source(source, _path(root))
        unlabelled = read_target(target, _path(root))
        taught = {} if labels is None else read_user_labels(labels, unlabelled.names, sorted(set(classes)))
        fitted = fit(self.plan(), Problem(labelled, classes, unlabelled, taught), _path(checkpoint), watch)
        self._model, self._material, self._run = fitted.model, fitted.material, None
        integers = isinstance(source, list | tuple) and np.asarray(source[-1]).dtype.kind in "iu"
        fitted.model.integer_labels = integers and all(name.isdecimal() for name in fitted.model.classes)
        self.image_scores_ = fitted.image_scores
        return self

    def predict(
        self, images: Any, *, root: Place | None = None, strictness: float | None = None, batch_size: int | None = None
    ) -> Predictions:
        """An image's result does not depend on the others. `strictness` overrides the model's own."""
        model, hardware = self._fitted(), Hardware.find(self.device, self.precision)
        strictness = self._strictness(strictness)
        if batch_size is not None and batch_size < 1:
            raise UnidaError(f"The batch size must be 1 or more, not {batch_size}.")
        domain = read_target(images, _path(root))
        _check_form(domain, model)
        names = dict(enumerate(domain.names))
        with open_loader(list(domain.items), model.backbone, batch_size) as loader:
            loader.check(names)
            return self._as_given(model.predict(loader, names, hardware, strictness))

    def predict_proba(self, images: Any) -> np.ndarray:
        """A row for each readable image; a column for each of `classes_`, and a last one for unknown."""
        return np.asarray(self.predict(images).probabilities)

    def transform(self, images: Any) -> np.ndarray:
        """The adapted embeddings, of unit length."""
        return np.asarray(self.predict(images).embeddings)

    def save(self, folder: Place, *, overwrite: bool = False) -> None:
        """Write a run folder. One that holds anything is refused without `overwrite`."""
        processes.by_first(lambda: self._write(Run(folder), overwrite))

    def export(self, file: Place, *, strictness: float | None = None) -> None:
        """Write the model as one ONNX file."""
        export_onnx(self._fitted(), Path(file), self._strictness(strictness))

    @classmethod
    def load(
        cls,
        folder: Place,
        *,
        weights: Place | None = None,
        method: str | type[Method] | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> Self:
        """Open a run folder.

        `weights` is the backbone's file, if it has moved or the hub is out of reach. `method` names the class
        of a method that is not built in.
        """
        run = Run(folder)
        model = Model.load(run, Hardware.find(device, precision), _path(weights), method)
        adapter = cls(
            model.name if ":" not in model.name else type(model.method),
            settings=model.method.settings.model_dump(),
            weights=model.backbone.spec.weights if model.backbone else None,
            strictness=model.strictness,
            device=device,
            precision=precision,
        )
        adapter._model, adapter._run, adapter._description = model, run, run.describe()
        return adapter

    @property
    def classes_(self) -> list[Any]:
        return list(map(int if self._fitted().integer_labels else str, self._fitted().classes))

    @property
    def n_features_in_(self) -> int:
        """The width of the embeddings that the method works on."""
        return self._fitted().method.dim

    @property
    def predictions_(self) -> Predictions:
        return self._as_given(self._material.predictions if self._material else self._loaded().read_predictions())

    @property
    def record_(self) -> Mapping[str, Any]:
        return self._material.record if self._material else self._loaded().read_record()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **changes: Any) -> Self:
        if unknown := set(changes) - set(self.get_params()):
            raise UnidaError(f"There is no parameter {min(unknown)!r}. Choose from: {', '.join(self.get_params())}.")
        vars(self).update(changes)
        return self

    def plan(self) -> Plan:
        """The checked settings that `fit` will use."""
        if not isinstance(self.seed, int | np.integer) or not 0 <= self.seed < 2**32:
            raise UnidaError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {self.seed!r}.")
        method = find_method(self.method)
        options = {"backbone": self.backbone, "finetune": self.finetune, "fast": self.fast or None}
        changes = {name: value for name, value in options.items() if value is not None} | dict(self.settings or {})
        settings = method.configure(self.recipe, changes)
        strictness = _checked_strictness(self.strictness) * (self.unknowns and settings.rejects)
        hardware = Hardware.find(self.device, self.precision)
        return Plan(method, settings, _path(self.weights), int(self.seed), strictness, hardware)

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # a second to import, and only scikit-learn asks

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def _write(self, run: Run, overwrite: bool) -> None:
        model = self._fitted()
        run.claim(overwrite)
        with run.replacing() as draft:
            if self._run:
                draft.copy_results(self._loaded())
            elif self._material:
                draft.write_results(self._material.predictions, self._material.record)
                write_report(self._material, draft.report)
            model.save(draft)

    def _fitted(self) -> Model:
        if self._model is None:
            raise UnidaError("This Adapter has no model yet. Call fit, or Adapter.load.")
        return self._model

    def _as_given(self, predictions: Predictions) -> Predictions:
        return predictions.typed(int) if self._fitted().integer_labels else predictions

    def _strictness(self, given: float | None) -> float:
        return self._fitted().strictness if given is None else _checked_strictness(given)

    def _loaded(self) -> Run:
        self._fitted()
        assert self._run is not None
        if self._run.describe() != self._description:
            raise UnidaError(f"{self._run.folder} has been replaced since it was loaded. Load it again.")
        return self._run


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


def _checked_strictness(strictness: float) -> float:
    if not 0 <= strictness <= 1:
        raise UnidaError(f"Strictness runs from 0 (reject nothing) to 1 (reject everything), not {strictness}.")
    return float(strictness)


def _check_form(domain: ImageList, model: Model) -> None:
    given = "images" if isinstance(domain.items, list) else f"embeddings of {domain.items.shape[1]} dimensions"
    wanted = "images" if model.backbone else f"embeddings of {model.method.dim} dimensions"
    if given != wanted:
        raise UnidaError(f"This model was fitted on {wanted}. Give it those, not {given}.")
