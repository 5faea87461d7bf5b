"""The Python interface: fit, predict, save, load."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from unida.backbones.feeds import BATCH_SIZE, open_feed
from unida.data.domains import Domain, read_source, read_target
from unida.errors import UnidaError
from unida.fitting import Plan, fit
from unida.hardware import Hardware
from unida.methods import DEFAULT, find_method
from unida.model import Model
from unida.predictions import Predictions
from unida.runs import Run

Place = str | Path


class Adapter:
    """Learns from a labelled source and an unlabelled target; gives images a source class or "unknown".

    The arguments are the options of `unida adapt`. `settings` is `--set`, and `unknowns=False` is
    `--no-unknowns`. After `fit` or `load`, `classes_`, `predictions_` (for the target) and `record_` exist.
    """

    def __init__(
        self,
        method: str = DEFAULT,
        *,
        recipe: str | None = None,
        settings: Mapping[str, Any] | None = None,
        backbone: str | None = None,
        weights: Place | None = None,
        finetune: str | None = None,
        seed: int = 0,
        strictness: float = 0.5,
        unknowns: bool = True,
        device: str | None = None,
        precision: str | None = None,
    ) -> None:
        self.method, self.recipe, self.settings = method, recipe, settings
        self.backbone, self.weights, self.finetune = backbone, weights, finetune
        self.seed, self.strictness, self.unknowns = seed, strictness, unknowns
        self.device, self.precision = device, precision
        self._model: Model | None = None
        self._target: Predictions | Run | None = None
        self.plan()  # mistakes show here, before any data is read

    def fit(self, source: Any, target: Any, *, root: Place | None = None, checkpoint: Place | None = None) -> Self:
        """Adapt from `source` to `target`.

        The source is one or several folders of class folders, list files or CSVs, or a pair (images, labels).
        The target, like such `images`, is a folder, a list file, image paths, PIL images or embeddings.
        `root` is the base of a list's paths. With a `checkpoint` file, an interrupted fit goes on from it.
        """
        labelled, labels = read_source(source, _path(root))
        fitted = fit(self.plan(), labelled, labels, read_target(target, _path(root)), _path(checkpoint))
        self._model, self._target, self.record_ = fitted.model, fitted.predictions, fitted.record
        return self

    def predict(
        self,
        images: Any,
        *,
        root: Place | None = None,
        strictness: float | None = None,
        batch_size: int = BATCH_SIZE,
    ) -> Predictions:
        """An image's result does not depend on the others. `strictness` overrides the model's own."""
        model, hardware = self._fitted(), Hardware.find(self.device, self.precision)
        strictness = model.strictness if strictness is None else _checked_strictness(strictness)
        if batch_size < 1:
            raise UnidaError(f"The batch size must be 1 or more, not {batch_size}.")
        domain = read_target(images, _path(root))
        _check_form(domain, model)
        names = dict(enumerate(domain.names))
        with open_feed(domain.items, model.backbone, batch_size) as feed:
            feed.check(names)
            return model.predict(feed, names, hardware, strictness)

    def save(self, folder: Place, *, overwrite: bool = False) -> None:
        """Write a run folder. One that holds anything is refused without `overwrite`."""
        model, predictions, run = self._fitted(), self.predictions_, Run(folder)
        run.claim(overwrite)
        with run.replacing() as draft:
            model.save(draft)
            draft.write_results(predictions, self.record_)

    @classmethod
    def load(
        cls,
        folder: Place,
        *,
        weights: Place | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> Self:
        """Open a run folder. `weights` is the backbone's file, if it has moved or the hub is out of reach."""
        run = Run(folder)
        model = Model.load(run, Hardware.find(device, precision), _path(weights))
        adapter = cls(
            model.name,
            settings=model.method.settings.model_dump(),
            weights=model.backbone.spec.weights if model.backbone else None,
            strictness=model.strictness,
            device=device,
            precision=precision,
        )
        adapter._model, adapter._target = model, run
        if run.record.exists():  # the model's two files are enough to predict
            adapter.record_ = run.read_record()
            adapter.seed = adapter.record_["seed"]
        return adapter

    @property
    def classes_(self) -> list[str]:
        return list(self._fitted().classes)

    @property
    def predictions_(self) -> Predictions:
        self._fitted()
        if isinstance(self._target, Run):
            self._target = self._target.read_predictions()
        assert self._target is not None
        return self._target

    def plan(self) -> Plan:
        """The checked settings that `fit` will use."""
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**32:
            raise UnidaError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {self.seed!r}.")
        options = {"backbone": self.backbone, "finetune": self.finetune}
        changes = {name: value for name, value in options.items() if value is not None} | dict(self.settings or {})
        return Plan(
            self.method,
            find_method(self.method).configure(self.recipe, changes),
            _path(self.weights),
            self.seed,
            _checked_strictness(self.strictness) if self.unknowns else 0.0,
            Hardware.find(self.device, self.precision),
        )

    def _fitted(self) -> Model:
        if self._model is None:
            raise UnidaError("This Adapter has no model yet. Call fit, or Adapter.load.")
        return self._model


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


def _checked_strictness(strictness: float) -> float:
    if not 0 <= strictness <= 1:
        raise UnidaError(f"Strictness runs from 0 (reject nothing) to 1 (reject everything), not {strictness}.")
    return float(strictness)


def _check_form(domain: Domain, model: Model) -> None:
    given = "images" if isinstance(domain.items, list) else f"embeddings of {domain.items.shape[1]} dimensions"
    wanted = "images" if model.backbone else f"embeddings of {model.method.dim} dimensions"
    if given != wanted:
        raise UnidaError(f"This model was fitted on {wanted}. Give it those, not {given}.")
