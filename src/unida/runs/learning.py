"""The default method on a run's data: `unida.auto` works on arrays, and a run has names, digests and blank images."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from unida import auto
from unida.data.classes import UNKNOWN
from unida.errors import UnidaError, some
from unida.features.spec import Spec
from unida.features.text import embed_names, vocabulary
from unida.methods.auto import own_settings
from unida.model.arrays import sums_by, top, unit
from unida.model.model import Answers, Model
from unida.model.predictions import Predictions
from unida.runs.data import RunData
from unida.runs.result import Result

GROUP_NAMES = 3


def fit_auto(model: Model, data: RunData) -> tuple[Model, auto.Fit]:
    """Give the model a new classifier, fitted without the user's labels. The fit's rows are the source's."""
    classes, order = data.classes, data.source.by_content()
    if len(classes) < 2:
        raise UnidaError(f"A run needs at least 2 classes, and this would leave only: {some(classes) or 'none'}.")
    spec = _reader(model)
    texts = [data.descriptions.get(name) or name for name in classes]
    names = embed_names(texts, spec) if spec and model.uses_names else None
    if names is None and (bare := sorted(set(classes) - set(data.source.labels))):
        raise UnidaError(
            f"These classes have no picture: {some(bare)}. A name alone needs a backbone that reads, "
            "such as the default, without --no-names or --finetune."
        )
    numbers = {name: number for number, name in enumerate(classes)}
    fit = auto.fit(
        data.source.features[order],
        np.array([numbers[name] for name in data.source.labels], dtype=int)[order],
        data.target.features[data.target.by_content()],
        classes=len(classes),
        names=names,
        words=words[1] if (words := spec and vocabulary(spec)) else None,
        unknowns=model.strictness > 0,
        settings=own_settings(model.settings),
    )
    suspects = {int(order[row]): looks_like for row, looks_like in fit.suspects.items()}
    fit = replace(fit, suspects=suspects, duplicates=[order[rows].tolist() for rows in fit.duplicates])
    return replace(model, classes=classes, anchors=fit.classifier, labelled={}, cut=None), fit


def group_names(model: Model, data: RunData, predictions: Predictions) -> dict[str, list[str]]:
    """For each group, the words that best fit the images which are still unknown."""
    spec, rows = _reader(model), np.flatnonzero(predictions.group != "")
    if not len(rows) or not (known := spec and vocabulary(spec)):
        return {}
    groups, members = np.unique(predictions.group[rows].astype(int), return_inverse=True)
    words, embeddings = known
    best = top(sums_by(members, unit(data.target.features[rows]), len(groups)) @ embeddings.T, GROUP_NAMES)[1]
    return {str(group): [words[each] for each in row] for group, row in zip(groups, best, strict=True)}


def _reader(model: Model) -> Spec | None:
    """The backbone to embed texts with. Fine-tuning moves the images' features away from the texts'."""
    return model.spec if model.network is None else None


class ActiveLearner:
    """Learns the user's labels as they come, and chooses what to label next. Rows are the target's."""

    _data: RunData
    _learner: auto.Learner

    def __init__(self, model: Model, data: RunData) -> None:
        self._order = data.target.by_content()
        self._positions = np.full(len(data.target), -1)  # of each row in that order
        self._positions[self._order] = np.arange(len(self._order))
        self._rows = {data.target.digests[row]: row for row in self._order.tolist()}
        self._start(model, data)
        self.learn(data)

    def learn(self, data: RunData) -> None:
        """Take a later state of the same target. It is quick unless a class of the source has changed."""
        if data.source is not self._data.source or data.descriptions != self._data.descriptions:
            self._start(fit_auto(self._model, data)[0], data)
        self._data, self.classes = data, data.all_classes
        numbers = {name: number for number, name in enumerate(self.classes)} | {UNKNOWN: -1}
        labels = {self._rows[digest]: numbers[name] for digest, name in data.labels.items() if digest in self._rows}
        self._labelled = np.array(list(labels), dtype=int)
        features = data.target.features[self._labelled]
        self._learner.learn(features, np.array(list(labels.values()), dtype=int), len(self.classes))

    @property
    def model(self) -> Model:
        classes = self.classes if len(self._labelled) else self._data.classes  # blank images alone teach no class
        return replace(self._named(), classes=classes, anchors=self._learner.classifier)

    def predictions(self) -> Predictions:
        """For the whole target, quickly, and so without probabilities or embeddings."""
        model = self._named()
        closest, known, score = (each[self._positions] for each in self._learner.answers())
        rejected = score > 1 - model.strictness
        confidence = np.where(rejected, score, known if model.strictness else known / (1 - score).clip(known))
        label = np.where(rejected, len(self.classes), closest)
        group = np.where(rejected, self._learner.groups[self._positions] + 1, 0)
        return model.table(self._data.target, Answers(label, closest, confidence, score, group, None, None))

    def suggest(self, count: int, exclude: Iterable[int] = ()) -> np.ndarray:
        """Unlabelled images, most useful first."""
        positions = self._positions[np.union1d(np.flatnonzero(self._data.labelled), np.fromiter(exclude, int))]
        return self._order[np.asarray(self._learner.suggest(count, positions[positions >= 0]), dtype=int)]

    def contradictions(self) -> np.ndarray:
        """Labelled images whose neighbours have other labels."""
        return self._labelled[np.asarray(self._learner.contradictions(), dtype=int)]

    def expected_accuracy(self) -> auto.Estimate:
        return self._learner.expected_accuracy()

    def _start(self, model: Model, data: RunData) -> None:
        assert model.anchors is not None
        self._model, self._data = model, data
        self._learner = auto.Learner(model.anchors, data.target.features[self._order])

    def _named(self) -> Model:
        return replace(self._model, classes=self.classes, labelled=self._data.labels, cut=None)


def suggestions(result: Result, count: int, random: bool) -> np.ndarray:
    """Rows of the target to label. A paper's method has no learner, so its least sure come first."""
    data = result.data
    if random:
        return random_sample(data, count, result.record["seed"])
    if result.model.anchors:
        return ActiveLearner(result.model, data).suggest(count)
    rows = random_sample(data, len(data.target))
    return rows[result.predictions.confidence[rows].argsort(kind="stable")][:count]


def random_sample(data: RunData, count: int, seed: int = 0) -> np.ndarray:
    """Rows of unlabelled target images, drawn without a look at the answers. A larger count extends the sample."""
    shuffled = np.random.default_rng(seed).permutation(data.target.by_content())
    return shuffled[~data.labelled[shuffled]][:count]
