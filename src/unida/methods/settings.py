"""Typed settings. A method subclasses these beside its own code; its defaults are its quick recipe."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, ValidationError

from unida.data.views import View
from unida.errors import UnidaError
from unida.features.spec import Depth

# What the papers have in common.
PAPER = {"backbone": "resnet50.tv_in1k", "view": "square", "live": True}


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    backbone: str = "vit_base_patch14_dinov2.lvd142m"
    finetune: Depth = "none"
    size: int | None = Field(default=None, ge=16, le=2048)  # pixels a side; None is the backbone's usual size
    view: View = "whole"
    live: bool = False  # random crops, and batch norm that follows the data in frozen layers too
    fast: bool = False  # a ViT sees a smaller image

    @property
    def rejects(self) -> bool:
        return True

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Build from typed values or their text."""
        try:
            return cls(**values)
        except ValidationError as errors:
            error = errors.errors()[0]
        name = error["loc"][0]
        if error["type"] == "extra_forbidden":
            raise UnidaError(f"There is no setting {name!r}. Choose from: {', '.join(cls.model_fields)}.")
        raise UnidaError(f"The setting {name} cannot be {error['input']!r}. {error['msg']}.")


class Configurable:
    """What every method declares, the default one included."""

    settings_type: ClassVar[type[Settings]] = Settings
    recipes: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # settings that replace the quick defaults
    least_classes: ClassVar[int] = 2

    @classmethod
    def configure(cls, recipe: str | None, changes: Mapping[str, Any]) -> Settings:
        recipes = {"quick": {}, **cls.recipes}
        if recipe is not None and recipe not in recipes:
            raise UnidaError(f"This method has no recipe {recipe!r}. Choose from: {', '.join(recipes)}.")
        return cls.settings_type.checked({**recipes[recipe or "quick"], **changes})

    @classmethod
    def changes_in(cls, saved: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a saved model's settings that the method still has, and that are not its defaults."""
        known = cls.settings_type.model_fields
        return {name: value for name, value in saved.items() if name in known and value != known[name].default}


class GradientSettings(Settings):
    # A new layer on frozen embeddings needs a far higher rate than pretrained layers bear.
    depth_rates: ClassVar[Mapping[Depth, float]] = {"none": 1.0, "last": 0.01, "all": 0.001}

    batch_size: int = Field(default=36, ge=2)  # for each domain
    lr: PositiveFloat = 0.01  # of the heads
    encoder_rate: NonNegativeFloat | None = None  # the tail's share of `lr`; None suits it to the depth

    @property
    def encoder_lr(self) -> float:
        return self.lr * (self.depth_rates[self.finetune] if self.encoder_rate is None else self.encoder_rate)


class EntropySettings(GradientSettings):
    """For a method that rejects by the entropy rule."""

    reject: bool = True

    @property
    def rejects(self) -> bool:
        return self.reject
