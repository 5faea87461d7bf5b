import numpy as np
import pytest
import torch

from unida.data.transforms import jigsaws, shifts
from unida.data.views import ROTATIONS, RandomCrop
from unida.features.backbone import Backbone
from unida.features.hardware import Hardware
from unida.features.spec import specify


@pytest.mark.parametrize("transform", [*ROTATIONS, jigsaws()[1], shifts(ROTATIONS)[10]], ids=repr)
def test_views_of_tensors_are_those_of_arrays(transform, weights):
    spec = specify("test_resnet", weights["test_resnet"], 28, "square", "all", live=True)
    backbone = Backbone(spec, Hardware.find("cpu", "float32"))
    pixels = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    random_crops = [RandomCrop(0.0, 0.99, mirrored=False), RandomCrop(0.5, 0.2, mirrored=True)]
    plain = np.stack([transform(pixels[:28, 4:]), transform(pixels[2:30, 1:29][:, ::-1])])
    viewed = backbone.run_trunk([torch.from_numpy(pixels)] * 2, [transform] * 2, random_crops)
    assert viewed.equal(backbone.trunk(torch.from_numpy(plain)))
