"""What a person would see in an image: upright, in 8-bit sRGB, on a ground that shows it."""

import io
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms, ImageOps

NARROW = 0.25  # deep values that span less of their range than this are stretched
LIGHT = 224  # ink that is on average lighter than this would vanish on white
FLAT = 3  # levels that noise and compression leave in a picture of one colour


def shown(image: Image.Image) -> Image.Image:
    """It may change `image`."""
    image.load()
    with suppress(Exception):  # the pixels are turned before any damaged EXIF tag is rewritten
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        values = np.array(image, dtype=np.float32)
        clear = values == image.info.get("transparency")
        values[clear] = np.nan
        image = Image.fromarray(np.dstack([eight_bit(values), 255 * (~clear).astype(np.uint8)]))
    if not image.has_transparency_data:
        return _in_srgb(image)
    image = image.convert("RGBA")
    alpha, image = image.getchannel("A"), _in_srgb(image.convert("RGB"))
    if alpha.getextrema() == (255, 255):
        return image
    weights = np.asarray(alpha)
    light = weights.any() and np.average(np.asarray(image.convert("L")), weights=weights) > LIGHT
    image.putalpha(alpha)
    return Image.alpha_composite(Image.new("RGBA", image.size, "black" if light else "white"), image).convert("RGB")


def eight_bit(values: np.ndarray) -> np.ndarray:
    """Scale deep values by the smallest usual range that holds them, or stretch them if they use little of it."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return np.zeros(values.shape, np.uint8)
    least, peak = float(finite.min()), float(finite.max())
    # Floats from 0 to 1 often overshoot a little.
    white = 1 if peak < 2 else next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits), peak)
    low, high = np.percentile(finite[:: 1 + finite.size // 10**6], (0.1, 99.9))  # without dead and hot pixels
    if high == low:
        low, high = least, peak
    if high == low or (high - low >= NARROW * white and low > -0.1 * white):
        low, high = 0, white
    return np.nan_to_num((values - low) * (255 / (high - low)), posinf=0).round().clip(0, 255).astype(np.uint8)


def is_blank(pixels: np.ndarray) -> bool:
    """Whether uint8 pixels, height x width x 3, are all of one colour."""
    return bool((pixels.max(0).max(0) - pixels.min(0).min(0) <= FLAT).all())


def _in_srgb(image: Image.Image) -> Image.Image:
    if profile := image.info.pop("icc_profile", None):
        image = image if image.mode in ("RGB", "CMYK", "L") else image.convert("RGB")
        if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
            image = transform.apply(image)
            del image.info["icc_profile"]
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where there is nothing to do. As viewers do, we pass over a damaged profile, or one for other channels."""
    with suppress(OSError, ImageCms.PyCMSError):
        given = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not ImageCms.getProfileDescription(given).startswith("sRGB"):
            shared = ImageCms.Flags.NOCACHE  # among threads
            return ImageCms.buildTransform(given, ImageCms.createProfile("sRGB"), mode, "RGB", flags=shared)
    return None
