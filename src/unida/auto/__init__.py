"""The default method, as functions of feature arrays. See docs/auto.md."""

from unida.auto.estimates import Estimate
from unida.auto.fitting import AutoSettings, Fit, fit
from unida.auto.learner import Learner

__all__ = ["AutoSettings", "Estimate", "Fit", "Learner", "fit"]
