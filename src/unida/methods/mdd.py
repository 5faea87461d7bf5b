"""MDD: Zhang, Liu, Long and Jordan, "Bridging Theory and Algorithm for Domain Adaptation", 2019."""

from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unida.methods.adversarial import ADVERSARIAL, Adversarial, AdversarialSettings
from unida.methods.parts import dense
from unida.methods.settings import EntropySettings
from unida.methods.stages import Batch, Losses
from unida.methods.two_domains import QUOTED


def disagreement(logits: Tensor, labels: Tensor) -> Tensor:
    """Small where the logits give these labels little probability."""
    return -(1 - logits.softmax(1).gather(1, labels[:, None]) + 1e-6).log().mean()


class MddSettings(AdversarialSettings, EntropySettings):
    lr: PositiveFloat = 0.004
    reversal: NonNegativeFloat = 0.1
    margin: PositiveFloat = 4  # the paper's gamma


class Mdd(Adversarial):
    settings: MddSettings
    settings_type = MddSettings
    recipes = {"paper": ADVERSARIAL | QUOTED | {"steps": 20_000, "decay_steps": 50_000, "width": 1024}}

    def heads(self) -> tuple[nn.Module, nn.Module]:
        return dense(self.dim, self.settings.width, dropout=0.5), self.new_adversary()

    def new_adversary(self) -> nn.Module:
        """A second classifier, which learns to agree with the first on the source and to differ on the target."""
        width, hidden = self.settings.width, self.settings.hidden
        return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(0.5), nn.Linear(hidden, self.classes))

    def loss(self, source: Batch, target: Batch) -> Losses:
        hidden = self.hidden(source, target)
        logits_s, logits_t = self.both(self.classifier, *hidden)
        second_s, second_t = self.oppose(*hidden, source.step)
        return {
            "classification": cross_entropy(logits_s, source.labels),
            "source disparity": self.settings.margin * cross_entropy(second_s, logits_s.argmax(1)),
            "target disparity": disagreement(second_t, logits_t.argmax(1)),
        }
