"""Fitting `auto` in one computation, and what it says about its own result."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from unida.methods.auto import space
from unida.methods.auto.clusters import cluster, means_by
from unida.methods.auto.contest import WEAK_MATCH, Contest
from unida.methods.auto.naming import Naming, blended
from unida.methods.auto.neighbours import smoothed
from unida.methods.auto.settings import AutoSettings
from unida.methods.base import Decision, Findings, Method
from unida.methods.parts import score_rule
from unida.methods.source_only import SourceOnly, SourceOnlySettings
from unida.methods.stages import Compute, Data, Images, Stage

SAMPLE_PER_CLASS = 20
ABSORBED = 10  # times the sample: the most images that the clusters are made of
MOST_CLUSTERS = 1_000  # or 2 a class if that is more; the largest are kept
SHARPNESS = 6.0  # log-odds for each unit of evidence
TEMPERATURE = 0.05  # of the softmax over classes
HELD_OUT = 5  # one source image in so many


class Auto(Method):
    settings: AutoSettings
    settings_type = AutoSettings

    def __init__(self, settings: AutoSettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        self.whitening: Tensor = nn.Buffer(torch.eye(dim))
        self.centre: Tensor = nn.Buffer(torch.zeros(dim))
        self.contest = Contest(settings, classes, dim)
        self.groups: Tensor = nn.Buffer(torch.full((1,), -1))  # of each cluster
        self.naming = Naming(dim)

    def prepare(self, data: Data) -> None:
        tuning = SourceOnlySettings(finetune=self.settings.finetune, steps=self.settings.steps)
        self.tuner = SourceOnly(tuning, self.classes, self.dim)

    def stages(self, data: Data) -> Iterator[Stage]:
        if self.settings.finetune != "none":
            yield from self.tuner.stages(data)
        yield Compute("Matching clusters to classes", self.fit)

    def fit(self, data: Data) -> None:
        settings, features = self.settings, data.features(self._sample(data))
        source, target = space.summarise(data, _untaught(data), self.classes, self.dim), normalize(features)
        covariance = source.covariance + space.TARGET_WEIGHT * space.neighbour_covariance(target)
        self.whitening = space.whitening(covariance, settings)
        means, target = source.means @ self.whitening, target @ self.whitening
        source_centre = means[source.present].mean(0)
        self.centre = source_centre
        if settings.recentre:
            self.centre = space.target_centre(target, means[source.present], settings.lopsidedness)

        points = normalize(target - self.centre)
        smooth = smoothed(points, settings.neighbours)
        members = cluster(smooth, settings.together)
        sizes, most = members.bincount(), max(MOST_CLUSTERS, 2 * self.classes)
        clusters = normalize(means_by(members, smooth, len(sizes))[:most])
        self.contest.enter(normalize(means - source_centre) * source.present[:, None], clusters, sizes[:most])
        if len(others := data.target[len(points) : ABSORBED * len(points)]):
            self._absorb(data, others, sizes[:most])
        if settings.ease:
            self.contest.ease(points)
        if len(data.taught):
            taught, labels = self._placed(data.features(data.taught)), data.taught.labels.to(data.device)
            self._teach(taught, labels, source.present, points)
        else:
            self.groups = self._grouped(points)

    def answer(self, features: Tensor) -> tuple[Decision, Tensor]:
        points = self._placed(features)
        standing = self.contest(points)
        decision = score_rule(standing.similarities / TEMPERATURE, torch.sigmoid(-SHARPNESS * standing.evidence))
        decision = decision._replace(group=self.groups[standing.cluster])
        return self.naming(blended(points, standing.embeddings), decision), standing.embeddings

    def decide(self, features: Tensor) -> Decision:
        return self.answer(features)[0]

    def embed(self, features: Tensor) -> Tensor:
        return self.answer(features)[1]

    def findings(self, data: Data) -> Findings:
        figures, warnings = {}, []
        if data.unknowns:
            unknown = [self.decide(each).unknown_score > 0.5 for each, _ in space.chunks(data, self._sample(data))]
            figures["estimated unknown share"] = float(torch.cat(unknown).float().mean())
        if (accuracy := self._held_out_accuracy(data)) is not None:
            figures["held-out source accuracy"] = accuracy
        figures["match between the domains"] = float(self.contest.good_match)
        if self.contest.good_match < WEAK_MATCH:
            warnings.append(
                "The two domains hardly overlap: little in the target looks like any source class, so the labels "
                "are not to be trusted. Check that these are the right images, or label a few with --labels."
            )
        return Findings(figures, warnings)

    def _sample(self, data: Data) -> Images:
        """Images come in the order of their content's hash, so the first ones are a random sample."""
        return data.target[: max(self.settings.sample, SAMPLE_PER_CLASS * self.classes)]

    def _placed(self, features: Tensor) -> Tensor:
        return normalize(normalize(features) @ self.whitening - self.centre)

    def _absorb(self, data: Data, images: Images, sizes: Tensor) -> None:
        """Images beyond the sample join the cluster that draws them, which steadies its centre and adds to its pull."""
        contest = self.contest
        sums = contest.clusters * sizes[:, None]
        for features, _ in space.chunks(data, images):
            standing = contest(points := self._placed(features))
            joins = (standing.embeddings * contest.clusters[standing.cluster]).sum(1) > self.settings.together
            sums.index_add_(0, standing.cluster[joins], points[joins])
            sizes = sizes + standing.cluster[joins].bincount(minlength=len(sizes))
        contest.enter(contest.classes, normalize(sums), sizes)

    def _grouped(self, points: Tensor) -> Tensor:
        """Each cluster's group, or -1: clusters of mostly unknown images join unless they are apart."""
        standing, count = self.contest(points), len(self.contest.clusters)
        rejected = standing.cluster[standing.evidence < 0].bincount(minlength=count)
        unknown = (rejected > 1) & (2 * rejected > standing.cluster.bincount(minlength=count))
        groups = torch.full_like(rejected, -1)
        groups[unknown] = cluster(self.contest.clusters[unknown], self.settings.apart)
        return groups

    def _teach(self, taught: Tensor, labels: Tensor, in_source: Tensor, points: Tensor) -> None:
        """To the source's classes, an image of a new class is unknown. The new classes then share out the unknown."""
        marked_unknown = labels == self.classes
        new = ~marked_unknown & ~in_source[labels.clamp(max=self.classes - 1)]
        self.contest.teach(taught, labels.masked_fill(new, self.classes))
        self.groups = self._grouped(points)
        if new.any():
            standing = self.contest(points)
            rejected, group = standing.evidence < 0, self.groups[standing.cluster]
            taught, points = blended(taught, self.contest(taught).embeddings), blended(points, standing.embeddings)
            grouped = rejected & (group >= 0)
            centres = normalize(means_by(group[grouped], points[grouped], int(self.groups.max()) + 1))
            self.naming.grow(taught[new], labels[new], points[rejected], centres, taught[marked_unknown])

    def _held_out_accuracy(self, data: Data) -> float | None:
        """Of the nearest class mean, with the means and the whitening taken from the other source images."""
        images = _untaught(data)
        images, sizes = images[images.labels.argsort(stable=True)], images.labels.bincount()
        rank = torch.arange(len(images)) - (sizes.cumsum(0) - sizes)[images.labels]
        held = rank % HELD_OUT == 1  # never a class's first, so that each keeps an image
        if not held.any():
            return None
        rest = space.summarise(data, images[~held], self.classes, self.dim)
        whitening, centre = space.whitening(rest.covariance, self.settings), rest.means[rest.present].mean(0)
        classes = normalize((rest.means - centre) @ whitening) * rest.present[:, None]
        right = [
            ((normalize(features) - centre) @ whitening @ classes.T).argmax(1) == labels
            for features, labels in space.chunks(data, images[held])
        ]
        return float(torch.cat(right).float().mean())


def _untaught(data: Data) -> Images:
    """The source without the target images that the user labelled, which would carry the target's style into it."""
    return data.source[~torch.isin(data.source.numbers, data.taught.numbers)]
