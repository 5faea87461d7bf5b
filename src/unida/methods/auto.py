"""The default method as `--method` and `--set` see it. What it computes is in `unida.auto`."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from pydantic import PositiveInt, create_model

from unida.auto import AutoSettings
from unida.errors import UnidaError
from unida.features.spec import DEFAULT_BACKBONE
from unida.methods.settings import Configurable, Settings

_OWN: dict[str, Any] = {each.name: (each.type, each.default) for each in fields(AutoSettings)}
# The hand-set rule of 0.1.0 had these settings.
RETIRED = {
    *("sample", "whiten", "shrinkage", "recentre", "lopsidedness", "neighbours", "together", "apart", "pull"),
    *("own", "rivalry", "clarity", "floor", "threshold", "ease"),
}


class _Shared(Settings):
    backbone: str = DEFAULT_BACKBONE
    steps: PositiveInt | None = None  # of training on the source first, under `finetune`; None fits the data


AutoOptions = create_model("AutoOptions", __base__=_Shared, __module__=__name__, **_OWN)


class Auto(Configurable):
    settings_type = AutoOptions

    @classmethod
    def configure(cls, recipe: str | None, changes: Mapping[str, Any]) -> Settings:
        if retired := sorted(RETIRED.intersection(changes).difference(_OWN)):
            raise UnidaError(
                f"auto no longer has the setting {retired[0]!r}, since its rule is now learned. "
                "Use --strictness to reject more or fewer images, and --labels to correct it."
            )
        return super().configure(recipe, changes)


def own_settings(settings: Mapping[str, Any]) -> AutoSettings:
    """Those of a model's settings that `unida.auto` takes."""
    return AutoSettings(**{name: settings[name] for name in _OWN if name in settings})
