"""The predictor that `auto` saved in runs of format 1. It cannot be fitted, and its numbers must never change."""

from collections.abc import Iterator

import torch
from pydantic import ConfigDict
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from unida.methods.base import Decision, Method
from unida.methods.parts import score_rule
from unida.methods.settings import Settings
from unida.methods.stages import Data, Stage


class ClusterSettings(Settings):
    model_config = ConfigDict(extra="ignore")  # the others were for fitting

    apart: float  # below this cosine, a cluster shows something else than an image does
    own: float  # the weight of an image's match before it is pulled towards its clusters
    rivalry: float  # the weight of the best match among unlike clusters
    clarity: float  # the weight of an image's margin over its second class
    floor: float  # the share of a good match below which an image is unknown


class ClusterClassifier(Method):
    """An image is known if it matches a class clearly, and better than any unlike cluster of the target does."""

    settings_type = ClusterSettings

    def __init__(self, settings: ClusterSettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        # These names are the saved tensors', which also give the buffers their shapes.
        self.whitening, self.centre = nn.Buffer(torch.zeros(dim, dim)), nn.Buffer(torch.zeros(dim))
        self.groups = nn.Buffer(torch.zeros(0, dtype=torch.long))
        self.contest = _buffers("classes", "clusters", "pulls", "matches", "good_match", "threshold", "votes")
        self.naming = _buffers("prototypes")
        self.naming.labels = nn.Buffer(torch.zeros(0, dtype=torch.long))

    def stages(self, data: Data) -> Iterator[Stage]:
        raise TypeError("A predictor of format 1 cannot be fitted.")

    def decide(self, features: Tensor) -> Decision:
        return self.answer(features)[0]

    def answer(self, features: Tensor) -> tuple[Decision, Tensor]:
        settings, saved = self.settings, dict(self.contest.named_buffers())
        classes, clusters, unit = saved["classes"], saved["clusters"], saved["good_match"].clamp(min=0.35)
        points = normalize(normalize(features) @ self.whitening - self.centre)
        cosines = points @ clusters.T
        membership = (cosines / 0.05).softmax(1)
        pulled = normalize(points + (saved["pulls"] * membership * cosines.relu().square()) @ clusters)
        votes = membership @ saved["votes"]
        similarities = pulled @ classes.T + votes[:, :-1]
        top, closest = similarities.topk(2)
        best, second = top[:, 0], top[:, 1].relu()
        apart = torch.sigmoid((settings.apart - pulled @ clusters.T) / 0.12)
        rival = (saved["matches"][closest[:, 0]] * apart).amax(1).relu()
        own = (points * classes[closest[:, 0]]).sum(1)
        lead = (best + settings.own * own - settings.rivalry * rival - 2 * votes[:, -1]) / unit
        evidence = lead + settings.clarity * ((best - second) / unit).clamp(0.0, 0.25) - saved["threshold"]
        evidence = evidence.minimum(3.0 * (best / unit - settings.floor))
        decision = score_rule(similarities / 0.05, torch.sigmoid(-6.0 * evidence))
        decision = decision._replace(group=self.groups[cosines.argmax(1)])
        return self._with_new_classes(normalize(points + 0.3 * pulled), decision), pulled

    def _with_new_classes(self, points: Tensor, decision: Decision) -> Decision:
        """The first prototypes are of classes that the user's labels named. The rest stay unknown."""
        labels = self.naming.get_buffer("labels")
        if not (count := len(labels)):
            return decision
        cosines = points @ self.naming.get_buffer("prototypes").T
        needed = torch.where(decision.unknown_score > 0.5, 0.15, 0.5)
        resistance = torch.cat([needed[:, None], cosines[:, count:]], 1).amax(1)
        claim = torch.sigmoid((cosines[:, :count].amax(1) - resistance) / 0.03)
        columns = one_hot(labels, decision.probabilities.shape[1]).to(points.dtype)
        probabilities = decision.probabilities.lerp((cosines[:, :count] / 0.03).softmax(1) @ columns, claim[:, None])
        return Decision(probabilities, probabilities[:, -1], decision.group)


def _buffers(*names: str) -> nn.Module:
    module = nn.Module()
    for name in names:
        module.register_buffer(name, torch.zeros(0))
    return module
