"""The constants of `auto` that can be set. Those that take 0 switch their part off with it."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from unida.methods.settings import Settings


class AutoSettings(Settings):
    sample: int = Field(5_000, ge=2)  # the most target images to cluster, or 20 a class if that is more

    whiten: bool = True
    shrinkage: PositiveFloat = 3.0  # mean eigenvalues added to the covariance
    recentre: bool = True  # without it, the target is centred on the source's centre
    lopsidedness: NonNegativeFloat = 4.0  # how readily an offset towards some classes is put down to the class mix

    neighbours: NonNegativeInt = 10
    together: float = Field(0.5, gt=0, lt=1)  # clusters merge while their mean cosine is above this
    apart: float = Field(0.35, gt=0, lt=1)  # below this cosine, a cluster shows something else than an image does
    pull: NonNegativeFloat = 12.0  # of a large cluster on an image, times their squared cosine

    own: NonNegativeFloat = 0.5  # the weight of the match that an image has before it is drawn
    rivalry: NonNegativeFloat = 0.75  # the weight of the best match among unlike clusters
    clarity: NonNegativeFloat = 2.0  # the weight of an image's margin over its second class
    floor: NonNegativeFloat = 0.3  # the share of a good match below which an image is unknown, rival or not
    threshold: float = 0.8  # the evidence that an image needs to be known
    ease: bool = True  # lower the threshold, by up to 0.3, where few images fall short of it

    steps: PositiveInt | None = None  # of training on the source first, under `finetune`; None fits the data
