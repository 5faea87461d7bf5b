import numpy as np
import pytest
from PIL import Image

from unida.data.views import Framing, RandomCrop, Rotation


@pytest.mark.parametrize(("view", "shape"), [("whole", (224, 224)), ("square", (256, 256)), ("short", (256, 384))])
def test_framing_sizes(view, shape):
    framing = Framing(view, 224)
    pixels = framing.load(Image.new("RGB", (600, 400)))
    assert (pixels.shape[:2], pixels[framing.window(shape)].shape) == (shape, (224, 224, 3))


def test_the_whole_view_keeps_the_edges():
    image = Image.new("RGB", (900, 100))
    image.paste("red", (0, 0, 40, 100))
    framing = Framing("whole", 32)
    assert framing.load(image)[framing.window((32, 32))][16, 0, 0] > 200


def test_crops_cover_every_place():
    framing, pixels = Framing("square", 2), np.arange(16).reshape(4, 4, 1)
    assert pixels[framing.window((4, 4))].ravel().tolist() == [5, 6, 9, 10]
    random = np.random.default_rng(0)
    assert len({pixels[framing.window((4, 4), RandomCrop.drawn(random, False))].tobytes() for _ in range(300)}) == 9


def test_crops_flip_only_on_request():
    random = np.random.default_rng(0)
    for flip, distinct in ((False, 9), (True, 18)):
        random_crops = [RandomCrop.drawn(random, flip) for _ in range(300)]
        assert (
            len({(repr(Framing("square", 2).window((4, 4), each)), each.mirrored) for each in random_crops}) == distinct
        )


def test_rotation_is_counter_clockwise():
    assert Rotation(1)(np.array([[1, 2], [3, 4]])).tolist() == [[2, 4], [1, 3]]
