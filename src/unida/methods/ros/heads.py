"""ROS's classifier, and its rotation head with the centre loss."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unida.methods.parts import dense, scale_gradient

HIDDEN = 256
LEAK = 0.2


def centre_loss(hidden: Tensor, centres: Tensor, labels: Tensor) -> Tensor:
    """The squared distance of each row to the centre of its label."""
    return (hidden - centres[labels]).square().sum(1).mean()


class Classifier(nn.Module):
    """K + 1 outputs. The last is a layer of its own, so that it can have its own learning rate."""

    def __init__(self, dim: int, classes: int) -> None:
        super().__init__()
        self.hidden = dense(dim, HIDDEN, LEAK)
        self.known = nn.Linear(HIDDEN, classes)
        self.unknown = nn.Linear(HIDDEN, 1)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.hidden(features)
        return torch.cat([self.known(hidden), self.unknown(hidden)], 1)


class RotationHead(nn.Module):
    """Tells class k under transform t, as output `transforms * k + t`. Stage II's has a single class.

    The supplement has one hidden layer, which is also the input of the centre loss. The release (`per_class`) has
    one for each class, and as many again for the centre loss.
    """

    def __init__(self, inputs: int, classes: int, transforms: int, per_class: bool, centre_weight: float) -> None:
        super().__init__()
        self.transforms, self.centre_weight = transforms, centre_weight
        self.branches = classes if per_class else 1
        self.hidden = dense(inputs, HIDDEN * self.branches, LEAK)
        self.output = nn.Linear(HIDDEN, classes * transforms)
        self.centre_branch = dense(inputs, HIDDEN * self.branches, LEAK) if per_class and centre_weight else None
        self.centres = nn.Parameter(torch.randn(classes * transforms, HIDDEN * self.branches))

    def forward(self, pairs: Tensor) -> Tensor:
        return self._logits(self.hidden(pairs))

    def losses(self, pairs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Cross-entropy, and the weighted centre loss. The centres themselves see that loss with weight 1."""
        hidden, weight = self.hidden(pairs), self.centre_weight
        recognition = cross_entropy(self._logits(hidden), labels)
        if not weight:
            return recognition, hidden.new_zeros(())
        pulled = self.centre_branch(pairs) if self.centre_branch else hidden
        return recognition, weight * centre_loss(pulled, scale_gradient(self.centres, 1 / weight), labels)

    def _logits(self, hidden: Tensor) -> Tensor:
        weights = self.output.weight.unflatten(0, (self.branches, -1))
        logits = torch.einsum("nbh,boh->nbo", hidden.unflatten(1, (self.branches, -1)), weights)
        return logits.flatten(1) + self.output.bias
