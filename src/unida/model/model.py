"""The saved model: the one function from an image to its answer."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from unida.data.classes import UNKNOWN
from unida.errors import UnidaError
from unida.features.embed import Embedded, embed_images
from unida.features.hardware import Hardware
from unida.features.spec import Spec
from unida.model.anchors import AnchorClassifier, Scores
from unida.model.arrays import CHUNK, shares
from unida.model.domain import Domain, as_embedded
from unida.model.predictions import Predictions

log = logging.getLogger(__name__)

MOST_SINGLES = 2**28  # numbers in a float32 result, 1 GB; a larger one is float16


class Trained(Protocol):
    """Layers that training changed: the tail of the backbone, and a paper's classifier. They need torch."""

    @property
    def tensors(self) -> dict[str, np.ndarray]: ...

    def embed(self, items: Any, batch_size: int | None) -> Embedded: ...

    def scores(self, features: np.ndarray) -> Scores: ...

    def holds(self, features: np.ndarray) -> np.ndarray: ...


class Answers(NamedTuple):
    label: Any  # K is unknown
    closest_class: Any
    confidence: Any
    unknown_score: Any
    group: Any  # from 1; 0 for none
    probabilities: Any
    embedding: Any


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    settings: Mapping[str, Any]
    classes: list[str]
    dim: int
    spec: Spec | None  # of the backbone; None for a model of embeddings
    strictness: float
    anchors: AnchorClassifier | None = None  # the default method's classifier
    network: Trained | None = None  # it classifies where there are no anchors
    uses_names: bool = True  # whether fitting takes class names as evidence
    integer_labels: bool = False  # the caller gave integers, and gets them back
    labelled: Mapping[str, str] = field(default_factory=dict)  # the user's labels, by the image's digest
    cut: float | None = None  # the confidence from which an answer is accepted

    def embed(self, items: Any, hardware: Hardware, batch_size: int | None = None) -> Embedded:
        """The features of pictures, or of embeddings in rows."""
        self.check_form(items)
        return self.network.embed(items, batch_size) if self.network else embed(items, self.spec, hardware, batch_size)

    def check_form(self, items: Any) -> None:
        given = f"embeddings of {items.shape[1]} dimensions" if isinstance(items, np.ndarray) else "images"
        wanted = "images" if self.spec else f"embeddings of {self.dim} dimensions"
        if given != wanted:
            raise UnidaError(f"This model was fitted on {wanted}. Give it those, not {given}.")

    def scores(self, features: np.ndarray) -> Scores:
        classifier = self.anchors or self.network
        assert classifier is not None
        return classifier.scores(features)

    def predict(self, images: Domain, strictness: float | None = None) -> Predictions:
        strictness = self.strictness if strictness is None else strictness
        columns = list[np.ndarray]()  # filled in place, so that a vast result is never held twice
        for start in range(0, len(images) or 1, CHUNK):
            parts = decide(self.scores(images.features[start : start + CHUNK]), strictness)
            columns = columns or [_column(part, len(images)) for part in parts]
            for column, part in zip(columns, parts, strict=True):
                column[start : start + CHUNK] = part
        return self.table(images, Answers(*columns), self.cut_at(strictness))

    def cut_at(self, strictness: float) -> float | None:
        if self.cut is None or strictness == self.strictness:
            return self.cut
        log.warning("The acceptance cut holds only at the run's strictness, %s, so it is left out.", self.strictness)
        return None

    def table(self, images: Domain, answers: Answers, cut: float | None = None) -> Predictions:
        """The answers under their names. A blank image is unknown until a person labels it."""
        names, blank = np.array([*self.classes, UNKNOWN], dtype=object), images.blank
        groups = np.array(["", *map(str, range(1, answers.group.max(initial=0) + 1))], dtype=object)
        labelled = np.array([each in self.labelled for each in images.digests], dtype=bool)
        if self.network and not self.labelled:  # format 1 knows the labelled images only by their features
            labelled = self.network.holds(images.features)
        label = names[answers.label]
        label[blank] = [self.labelled.get(images.digests[row], UNKNOWN) for row in np.flatnonzero(blank)]
        named = blank & (label != UNKNOWN)
        if answers.probabilities is not None:
            sure = np.where(np.isin(label[blank], names), label[blank], UNKNOWN)  # its name may be no class
            answers.probabilities[blank] = names == sure[:, None]
        return Predictions(
            path=np.array(images.names, dtype=object),
            label=label,
            closest_class=np.where(named, label, names[answers.closest_class]),
            confidence=np.where(blank, 1, answers.confidence),
            unknown_score=np.where(blank, ~named, answers.unknown_score),
            group=groups[np.where(blank, 0, answers.group)],
            classes=tuple(self.classes),
            embeddings=answers.embedding,
            probabilities=answers.probabilities,
            labelled=labelled if labelled.any() else None,
            accepted=None if cut is None else np.where(blank, labelled, answers.confidence >= cut),
            skipped=dict(images.skipped),
            pictures=None if images.pictures is None else np.fromiter(images.pictures, object, len(images)),
            places=tuple(images.places),
        )


def embed(
    items: Sequence[Any] | np.ndarray, spec: Spec | None, hardware: Hardware, size: int | None = None
) -> Embedded:
    """Through a frozen backbone, `size` images at a time. Embeddings are their own features."""
    if isinstance(items, np.ndarray):
        return as_embedded(items)
    assert spec is not None
    return embed_images(items, spec, hardware, size)


def decide(scores: Scores, strictness: float, xp: ModuleType = np) -> Answers:
    """From scores to labels. With torch as `xp`, this is what the ONNX file computes."""
    known, unknown = scores.probabilities[:, :-1], scores.probabilities[:, -1]
    if not strictness:  # the user has ruled unknowns out, so the classes share all the probability
        known, unknown = shares(known.clip(min=1e-30)), xp.zeros_like(unknown)
    closest, rejected = known.argmax(1), scores.unknown_score > 1 - strictness
    return Answers(
        label=xp.where(rejected, known.shape[1], closest),
        closest_class=closest,
        confidence=xp.where(rejected, unknown, xp.amax(known, 1)),
        unknown_score=scores.unknown_score,
        group=xp.where(rejected, scores.group + 1, 0),
        probabilities=scores.probabilities if strictness else xp.concatenate([known, unknown[:, None]], 1),
        embedding=scores.embeddings,
    )


def _column(part: np.ndarray, rows: int) -> np.ndarray:
    shape = (rows, *part.shape[1:])
    return np.empty(shape, np.float16 if np.prod(shape) > MOST_SINGLES else part.dtype)
