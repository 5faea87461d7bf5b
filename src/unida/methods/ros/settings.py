"""ROS's settings and recipes. Names that end in 1 or 2 belong to that stage."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from unida.data.transforms import jigsaws, shifts
from unida.data.views import ROTATIONS, Transform
from unida.methods.settings import PAPER, GradientSettings


class RosSettings(GradientSettings):
    follow: Literal["supplement", "release"] = "supplement"  # where the two differ
    batch_size: int = Field(32, ge=2)
    lr: PositiveFloat = 0.003
    epochs1: PositiveInt | None = None  # None fits the stage to the data's size
    epochs2: PositiveInt | None = None
    rotation1: NonNegativeFloat = 3  # the paper's lambda 1,1
    centre1: NonNegativeFloat = 0.001  # lambda 1,2; at 0.1, a short run flattens the hidden layer towards the centres
    entropy2: NonNegativeFloat = 0.01  # lambda 2,1
    rotation2: NonNegativeFloat = 3  # lambda 2,2
    emphasis: PositiveFloat = 5  # on the unknown class: its learning rate, or in the release its loss
    even_out: bool = True  # the unknown set weighs as one class; else a large one makes the target's style unknown
    restart: bool = False  # stage II starts from the pretrained encoder and a new classifier

    # The ablations
    task1: Literal["rotation", "4-class-rotation", "translation", "rotation+translation"] = "rotation"
    anchor1: bool = True
    score: Literal["both", "rotation", "entropy"] = "both"
    task2: Literal["rotation", "jigsaw", "rotation+jigsaw"] = "rotation"
    centre2: NonNegativeFloat = 0

    @property
    def transforms1(self) -> Sequence[Transform]:
        """The first leaves the image as it is."""
        return {"translation": shifts(), "rotation+translation": shifts(ROTATIONS)}.get(self.task1, ROTATIONS)

    @property
    def transforms2(self) -> dict[str, Sequence[Transform]]:
        return {task: jigsaws() if task == "jigsaw" else ROTATIONS for task in self.task2.split("+")}


_SUPPLEMENT = PAPER | {"finetune": "last", "encoder_rate": 0.1, "epochs1": 80, "epochs2": 80}
_SUPPLEMENT |= {"centre1": 0.1, "entropy2": 0.1, "emphasis": 2, "even_out": False}
_PAPER = _SUPPLEMENT | {"follow": "release", "even_out": True}
RECIPES = {
    "supplement": _SUPPLEMENT,
    "paper": _PAPER,
    "paper-office-home": _PAPER | {"epochs1": 150, "epochs2": 45, "centre1": 0.001},
    "paper-vgg": _PAPER
    | {"backbone": "vgg19.tv_in1k", "epochs1": 100, "epochs2": 200, "emphasis": 1.5, "restart": True},
}
