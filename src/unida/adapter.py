"""The Python interface."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from unida.data.class_lists import read_classes
from unida.data.columns import Columns
from unida.data.images import is_image
from unida.data.inputs import read_domains, read_source, read_target
from unida.errors import UnidaError
from unida.evaluation.acceptance import Acceptance
from unida.evaluation.checks import accept
from unida.evaluation.intervals import wilson
from unida.features import processes
from unida.features.hardware import Hardware
from unida.guard import check_output, seal
from unida.methods import DEFAULT
from unida.methods.plan import Plan, checked_strictness
from unida.model.domain import Domain
from unida.model.model import Model
from unida.model.notebook import model_html
from unida.model.predictions import Predictions
from unida.runs import fitting, updating
from unida.runs.folder import Run
from unida.runs.journal import Journal
from unida.runs.learning import suggestions
from unida.runs.models import load_model, saved_method
from unida.runs.result import Result
from unida.runs.state import State
from unida.runs.user_labels import read_in_turn

log = logging.getLogger(__name__)

Place = str | Path
DRIFTED = 0.2  # a batch has drifted if surely this share of it is unlike the run's target, where 5% are


@dataclass(eq=False)
class Adapter:
    """Learns from a labelled source and an unlabelled target; gives images a source class or "unknown".

    The arguments are the options of `unida adapt`. `settings` is `--set`, `unknowns=False` is `--no-unknowns`, and
    `names=False` is `--no-names`. After `fit` or `load`, there are `classes_`, `predictions_` (for the target) and
    `record_` (as in run.json).
    """

    method: str | type = DEFAULT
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
    names: bool = True
    device: str | None = None
    precision: str | None = None

    def __post_init__(self) -> None:
        self._state: State | None = None
        self.plan()  # mistakes show here, before any data is read

    def fit(
        self,
        source: Any,
        target: Any,
        *,
        labels: Any = None,
        classes: Any = None,
        root: Place | None = None,
        path_column: str | None = None,
        label_column: str | None = None,
        checkpoint: Place | None = None,
        watch: fitting.Watcher | None = None,
    ) -> Self:
        """Adapt from `source` to `target`.

        The source is one or several folders of class folders or tables, a pair (images, labels), or None.
        The target, like such `images`, is a folder, a table, image paths, PIL images or embeddings.
        `labels` are of a few target images: a `path,label` file, a mapping from `path` to name, or a list of those.
        `classes` need no picture: a file, a list of names, or a mapping from name to description.
        `root` is the base of a list's paths. With a `checkpoint` file, interrupted training goes on from it.
        `watch(stage, step, predictions)` is called about 20 times a stage of training.
        """
        plan, columns = self.plan(), Columns(path_column, label_column)
        labelled, names, unlabelled = read_domains(source, target, _path(root), columns)
        descriptions = {} if classes is None else fitting.spelt_as(read_classes(classes), set(names))
        known = sorted({*names, *descriptions})
        given = read_in_turn(_several(labels), unlabelled.names, known, {}, columns, unlabelled.items)
        inputs = fitting.Inputs(labelled, names, unlabelled, descriptions, given)
        result, self.image_scores_ = fitting.fit(plan, inputs, _path(checkpoint), watch)
        integers = bool(names) and isinstance(source, list | tuple) and _are_integers(source[-1])
        self._state = State.of(result, integers, _files(*_several(labels), classes))
        return self

    def update(
        self,
        *,
        labels: Any = None,
        target: Any = None,
        source: Any = None,
        classes: Any = None,
        rename: Mapping[Any, Any] | None = None,
        drop: Sequence[Any] | str = (),
        root: Place | None = None,
        path_column: str | None = None,
        label_column: str | None = None,
    ) -> Self:
        """Add to what the model has learnt from, in the forms that `fit` takes, and fit it again in place.

        Renaming a class to another's name merges them. A loaded run's edits from `unida review` are taken too.
        """
        state, columns, base = self._fitted(), Columns(path_column, label_column), _path(root)
        old = state.result()
        changes = updating.Changes(
            edits=Journal(state.run.journal).edits() if state.run else [],
            rename=rename or {},
            drop=_several(drop),
            descriptions={} if classes is None else read_classes(classes),
            sources=[] if source is None else [read_source(source, base, columns)],
            targets=[read_target(each, base, columns) for each in _targets(target)],
            labels=_several(labels),
        )
        result = updating.update(old, changes, self._hardware(), columns)
        reads = [*state.reads, *(state.run.files if state.run else ()), *_files(*_several(labels), classes)]
        self._state = State.of(result, old.model.integer_labels, reads)
        return self

    def suggest(self, count: int, *, random: bool = False) -> Predictions:
        """The target images whose labels would help most, or a `random` sample of them to check."""
        if count < 1:
            raise UnidaError(f"The count must be 1 or more, not {count}.")
        result = self.result_
        return self._as_given(result.predictions[suggestions(result, count, random)])

    def accept(
        self, checked: Any, precision: float, *, path_column: str | None = None, label_column: str | None = None
    ) -> Acceptance:
        """Set the confidence from which answers are `accepted`, from the true labels of a random sample."""
        state = self._fitted()
        result, found = accept(state.result(), checked, precision, Columns(path_column, label_column))
        self._state = state.with_cut(result, _files(checked))
        return found

    def predict(
        self,
        images: Any,
        *,
        root: Place | None = None,
        strictness: float | None = None,
        batch_size: int | None = None,
        path_column: str | None = None,
    ) -> Predictions:
        """An image's result does not depend on the others. `strictness` overrides the model's own."""
        model, strictness = self._model, self._strictness(strictness)
        if batch_size is not None and batch_size < 1:
            raise UnidaError(f"The batch size must be 1 or more, not {batch_size}.")
        listed = read_target(images, _path(root), Columns(path_column))
        domain = Domain.of(listed, model.embed(listed.items, self._hardware(), batch_size))
        return self._as_given(replace(model.predict(domain, strictness), drift=_drift(model, domain)))

    def predict_proba(self, images: Any) -> np.ndarray:
        """A row for each readable image; a column for each of `classes_`, and a last one for unknown."""
        return np.asarray(self.predict(images).probabilities)

    def transform(self, images: Any) -> np.ndarray:
        """The adapted embeddings, of unit length."""
        return np.asarray(self.predict(images).embeddings)

    def save(self, folder: Place, *, overwrite: bool = False) -> None:
        """Write a run folder. One that holds anything is refused without `overwrite`."""
        from unida.web.report import add_acceptance, write_report

        processes.by_first(lambda: self._fitted().save(Run(folder), overwrite, write_report, add_acceptance))

    def export(self, file: Place, *, strictness: float | None = None) -> None:
        """Write the model as one ONNX file."""
        check_output(Path(file), reads=self._fitted().reads)
        from unida.runs.exporting import export_onnx  # it needs torch

        export_onnx(self._model, Path(file), self._strictness(strictness))
        seal(Path(file))

    @classmethod
    def load(
        cls,
        folder: Place,
        *,
        weights: Place | None = None,
        method: str | type | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> Self:
        """Open a run folder.

        `weights` is the backbone's file, if it has moved or the hub is out of reach. `method` names the class
        of a method that is not built in.
        """
        run = Run(folder)
        model = load_model(run, Hardware.find(device, precision), _path(weights), method)
        found = saved_method(model.method, method)
        settings = found.changes_in(model.settings)
        adapter = cls(
            found if ":" in model.method else model.method,
            **{key: settings.pop(key) for key in ("backbone", "finetune", "fast") if key in settings},
            settings=settings,
            weights=model.spec.weights if model.spec else None,
            strictness=model.strictness,
            names=model.uses_names,
            device=device,
            precision=precision,
        )
        adapter._state = State.loaded(run, model)
        return adapter

    @property
    def classes_(self) -> list[Any]:
        return list(map(int if self._model.integer_labels else str, self._model.classes))

    @property
    def n_features_in_(self) -> int:
        """The width of the embeddings that the method works on."""
        return self._model.dim

    @property
    def predictions_(self) -> Predictions:
        return self._as_given(self._fitted().predictions())

    @property
    def record_(self) -> Mapping[str, Any]:
        return self._fitted().record()

    @property
    def result_(self) -> Result:
        """The whole run, in memory."""
        return self._fitted().result()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **changes: Any) -> Self:
        """They hold for the next `fit`."""
        if unknown := set(changes) - set(self.get_params()):
            raise UnidaError(f"There is no parameter {min(unknown)!r}. Choose from: {', '.join(self.get_params())}.")
        vars(self).update(changes)
        return self

    def plan(self) -> Plan:
        """The checked settings that `fit` will use."""
        return Plan.checked(**self.get_params())

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # a second to import, and only scikit-learn asks

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def _repr_html_(self) -> str | None:
        return model_html(self._model.method, self.predictions_) if self._state else None

    def _fitted(self) -> State:
        if self._state is None:
            raise UnidaError("This Adapter has no model yet. Call fit, or Adapter.load.")
        return self._state

    @property
    def _model(self) -> Model:
        return self._fitted().model

    def _hardware(self) -> Hardware:
        return Hardware.find(self.device, self.precision)

    def _as_given(self, predictions: Predictions) -> Predictions:
        return predictions.typed(int) if self._model.integer_labels else predictions

    def _strictness(self, given: float | None) -> float:
        return self._model.strictness if given is None else checked_strictness(given)


def _drift(model: Model, images: Domain) -> float | None:
    rows = np.flatnonzero(~images.blank)[:: len(images) // 2_000 + 1]
    if model.anchors is None or not len(rows):
        return None
    share = model.anchors.drift(images.features[rows])
    if len(rows) >= 5 and wilson(share * len(rows), len(rows))[0] > DRIFTED:
        log.warning(
            "These images have drifted: %.0f%% are unlike the run's target, where 5%% is usual. "
            "Their labels are less sure than they look. Add them to the run with `unida update --target`.",
            100 * share,
        )
    return share


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


def _several(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _targets(given: Any) -> list[Any]:
    """A list of folders or tables is several targets, and a list of images is one."""
    places = _files(*_several(given))
    return places if given is None or any(not is_image(place) for place in places) else [given]


def _files(*given: Any) -> list[Path]:
    return [Path(each) for each in given if isinstance(each, str | Path)]


def _are_integers(labels: Any) -> bool:
    return np.asarray(labels).dtype.kind in "iu"
