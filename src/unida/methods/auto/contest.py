"""The decision rule: an image is known if it matches a class clearly, and better than any rival cluster does."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from unida.methods.auto.settings import AutoSettings

MEMBERSHIP = 0.05  # the temperature of the softmax over an image's cosines to the clusters
HALF_PULL = 20  # the images of a cluster that pulls half as hard as a vast one
BLUR = 0.12  # of cosine, over which a cluster turns from kin into a rival
CLEAR = 0.25  # of a good match: a margin over the second class beyond which more says nothing
FLOOR_SLOPE = 3.0  # steep, so that the floor binds only on images that match nothing
WEAK_MATCH = 0.3  # a good match below this is hardly better than those between unrelated domains
LEAST_UNIT = 0.35  # or chance leads would look large between domains that hardly overlap
MANY = 0.3  # with this share of the target short of the threshold, it surely holds unknown classes
VOTE = 0.1  # the cosine that a cluster gains with a class when the user gives it to one of its images
MOST_VOTES = 3


class Standing(NamedTuple):
    embeddings: Tensor  # drawn towards their clusters
    similarities: Tensor  # to each class
    evidence: Tensor  # that the image is known; it is rejected below 0
    cluster: Tensor  # the nearest


class Contest(nn.Module):
    """Unit prototypes of the classes and of the target's clusters."""

    def __init__(self, settings: AutoSettings, classes: int, dim: int) -> None:
        super().__init__()
        self.settings = settings
        self.classes: Tensor = nn.Buffer(torch.zeros(classes, dim))
        self.clusters: Tensor = nn.Buffer(torch.zeros(1, dim))
        self.pulls: Tensor = nn.Buffer(torch.zeros(1))  # of each cluster
        self.matches: Tensor = nn.Buffer(torch.zeros(classes, 1))  # cosines of the two; kept, as they are costly
        self.good_match: Tensor = nn.Buffer(torch.ones(()))
        self.threshold: Tensor = nn.Buffer(torch.tensor(settings.threshold))
        self.votes: Tensor = nn.Buffer(torch.zeros(1, classes + 1))

    def enter(self, classes: Tensor, clusters: Tensor, sizes: Tensor) -> None:
        self.classes, self.clusters, self.matches = classes, clusters, classes @ clusters.T
        # A small cluster may be a chance meeting of strangers, and is like its members only for being made of them.
        self.pulls = self.settings.pull * sizes / (sizes + HALF_PULL)
        self.threshold = clusters.new_tensor(self.settings.threshold)
        self.votes = clusters.new_zeros(len(clusters), len(classes) + 1)
        match, favourite = self.matches.max(0)
        mutual = match >= self.matches.amax(1)[favourite]  # the cluster is its favourite class's favourite too
        self.good_match = match[mutual].quantile(0.75)

    def teach(self, points: Tensor, labels: Tensor) -> None:
        """Take the user's labels as votes in their clusters. One sways a doubtful cluster, but not a clear one."""
        self.votes.index_put_((self(points).cluster, labels), torch.ones_like(points[:, 0]), accumulate=True)
        self.votes *= VOTE * MOST_VOTES / self.votes.sum(1, keepdim=True).clamp(min=MOST_VOTES)

    def ease(self, points: Tensor) -> None:
        """Where few images fall short, they are more likely odd ones of known classes than a class of their own."""
        short = (self(points).evidence < 0).float().mean()
        self.threshold = self.threshold - (MANY - short).relu()

    @property
    def unit(self) -> Tensor:
        """What leads are measured in, since all cosines shrink as the domains move apart."""
        return self.good_match.clamp(min=LEAST_UNIT)

    def forward(self, points: Tensor) -> Standing:
        settings, cosines = self.settings, points @ self.clusters.T
        membership = (cosines / MEMBERSHIP).softmax(1)
        # This stands in for the neighbour graph. An image that is like no cluster stays where it is.
        drawn = normalize(points + (self.pulls * membership * cosines.relu().square()) @ self.clusters)
        votes = membership @ self.votes
        similarities = drawn @ self.classes.T + votes[:, :-1]
        top, closest = similarities.topk(2)
        best, second = top[:, 0], top[:, 1].relu()
        apart = torch.sigmoid((settings.apart - drawn @ self.clusters.T) / BLUR)
        rival = (self.matches[closest[:, 0]] * apart).amax(1).relu()
        # A stray borrows the match of the cluster that draws it, so the undrawn image has its say too.
        own = (points * self.classes[closest[:, 0]]).sum(1)
        lead = (best + settings.own * own - settings.rivalry * rival - 2 * votes[:, -1]) / self.unit
        evidence = lead + settings.clarity * ((best - second) / self.unit).clamp(0.0, CLEAR) - self.threshold
        evidence = evidence.minimum(FLOOR_SLOPE * (best / self.unit - settings.floor))
        return Standing(drawn, similarities, evidence, cosines.argmax(1))
