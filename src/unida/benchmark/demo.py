"""The demo's images, drawn on the spot: a few clean icons, and shapes painted askew on scribbled walls."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SHARED = ("arrow", "cross", "heart", "house", "star")
GONE = ("diamond", "triangle")  # in the catalogue only
NEW = ("burst", "crescent", "pentagon")  # on the walls only; a burst is like a star, and a pentagon like a house
SIDE = 224


def _outlines() -> dict[str, np.ndarray]:
    """Polygons within -1..1, with y pointing down."""
    turn = np.linspace(0, 2 * np.pi, 180)
    points = np.arange(10) * np.pi / 5
    half = np.linspace(-2.2, 2.2, 30)
    heart_y = 13 * np.cos(turn) - 5 * np.cos(2 * turn) - 2 * np.cos(3 * turn) - np.cos(4 * turn)
    arm = np.array([1 - 0.3j, 1 + 0.3j, 0.3 + 0.3j])
    return {
        "arrow": np.array([-1 - 0.25j, 0.2 - 0.25j, 0.2 - 0.7j, 1, 0.2 + 0.7j, 0.2 + 0.25j, -1 + 0.25j]),
        "cross": np.concatenate([arm * 1j**quarter for quarter in range(4)]),
        "heart": np.sin(turn) ** 3 - 1j * heart_y / 16,
        "star": -1j * np.exp(1j * points) * np.tile([1, 0.4], 5),
        "house": np.array([-1j, 1, 0.7, 0.7 + 1j, 0.2 + 1j, 0.2 + 0.4j, -0.2 + 0.4j, -0.2 + 1j, -0.7 + 1j, -0.7, -1]),
        "triangle": np.array([-0.9j, 1 + 0.8j, -1 + 0.8j]),
        "crescent": np.concatenate([np.exp(1j * half), -0.45 + 0.82 * np.exp(-0.79j * half)]),
        "diamond": np.array([-1j, 0.65, 1j, -0.65]),
        "burst": np.exp(1j * np.arange(16) * np.pi / 8) * np.tile([1, 0.5], 8),
        "pentagon": -1j * np.exp(1j * points[::2]),
    }


def draw_demo(folder: Path, per_class: int = 16) -> tuple[Path, Path]:
    """Write both domains as class folders. The walls' folders are the truth, which training never reads."""
    random, outlines = np.random.default_rng(0), _outlines()
    for domain, names, paint in (("catalogue", SHARED + GONE, _icon), ("walls", SHARED + NEW, _wall)):
        for name in names:
            (folder / domain / name).mkdir(parents=True, exist_ok=True)
            for number in range(per_class if paint is _wall else max(2, per_class // 4)):
                paint(outlines[name], random).save(folder / domain / name / f"{number:02}.jpg", quality=90)
    return folder / "catalogue", folder / "walls"


def _icon(outline: np.ndarray, random: np.random.Generator) -> Image.Image:
    image = Image.new("RGB", (2 * SIDE, 2 * SIDE), "white")
    ImageDraw.Draw(image).polygon(_placed(outline, random, 0.1), fill=_colour(random, 0, 200))
    return image.reduce(2)


def _wall(outline: np.ndarray, random: np.random.Generator) -> Image.Image:
    blotches = (random.integers(40, 110, 3) + random.normal(0, 16, (9, 9, 1))).clip(0, 255).astype(np.uint8)
    image = Image.fromarray(blotches).resize((2 * SIDE, 2 * SIDE), Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(image)
    for row in range(random.integers(50), 2 * SIDE, 70):
        draw.line([(0, row), (2 * SIDE, row)], fill=_colour(random, 20, 50), width=3)
    draw.polygon(_placed(outline, random, 0.6), fill=_colour(random, 110, 256))
    for _ in range(random.integers(2, 6)):
        scribble = random.uniform(0, 2 * SIDE, 6).tolist()
        draw.line(scribble, fill=_colour(random, 20, 220), width=int(random.integers(6, 26)), joint="curve")
    pixels = np.asarray(image.reduce(2).filter(ImageFilter.GaussianBlur(0.8))) + random.normal(0, 8, (SIDE, SIDE, 1))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _placed(outline: np.ndarray, random: np.random.Generator, tilt: float) -> list[tuple[float, float]]:
    shift = complex(*random.uniform(-0.15, 0.15, 2))
    placed = SIDE * (1 + 1j + shift + outline * random.uniform(0.45, 0.8) * np.exp(1j * random.uniform(-tilt, tilt)))
    return list(zip(placed.real, placed.imag, strict=True))


def _colour(random: np.random.Generator, low: int, high: int) -> tuple[int, ...]:
    return tuple(random.integers(low, high, 3).tolist())
