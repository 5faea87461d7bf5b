import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from unida import UnidaError
from unida.data.views import ROTATIONS, UPRIGHT
from unida.features.backbone import Backbone
from unida.features.cache import Cache, converted_folder
from unida.features.embed import embed_images
from unida.features.engine import Engine
from unida.features.hardware import Hardware
from unida.features.spec import specify
from unida.model.arrays import unit

CPU, EXACT = Hardware("cpu"), Hardware("cpu", "float32")
PIXELS = np.random.default_rng(0).integers(256, size=(5, 32, 32, 3), dtype=np.uint8)


@pytest.fixture
def openvino(monkeypatch):
    pytest.importorskip("openvino")
    monkeypatch.delenv("UNIDA_ENGINE")


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("converted")


@pytest.fixture
def default(openvino, siglip, shared_cache, monkeypatch):
    """The default engine on a small SigLIP, which is converted once for all tests."""
    monkeypatch.setenv("UNIDA_CACHE", str(shared_cache))
    engine = Engine(specify(weights=siglip, size=32), CPU)
    outputs(engine)
    return engine


def outputs(engine, pixels=PIXELS):
    return engine(pixels, [UPRIGHT] * len(pixels))


@pytest.mark.parametrize(("name", "depth"), [("test_vit", "none"), ("test_resnet", "last")])
def test_openvino_computes_what_torch_does(name, depth, openvino, weights):
    spec = specify(name, weights[name], 32, finetune=depth)
    turned = [transform(each) for transform, each in zip(ROTATIONS, PIXELS, strict=False)]
    np.testing.assert_allclose(Engine(spec, EXACT)(PIXELS[:4], ROTATIONS), Backbone(spec, EXACT)(turned), atol=1e-4)


def test_the_default_keeps_the_features_whatever_the_batch(default):
    quick, exact = outputs(default), Backbone(default.spec, EXACT)(PIXELS)
    assert ((quick * exact).sum(1) / np.linalg.norm(quick, axis=1) / np.linalg.norm(exact, axis=1)).min() > 0.995
    assert (outputs(default, PIXELS[3:4]) == quick[3]).all()


def test_once_converted_no_torch_is_imported_and_nothing_is_reported(default, siglip, pictures, tmp_path):
    program = f"""
import os, sys
from pathlib import Path
from unida.features.embed import embed_images
from unida.features.hardware import Hardware
from unida.features.spec import specify
from unida.features.text import embed_names
spec = specify(weights=Path({str(siglip)!r}), size=32)
assert embed_images([Path({str(pictures[0])!r})], spec, Hardware.find("cpu")).features.shape == (1, 64)
assert embed_names(["mug"], spec).shape == (1, 64)
assert not {{"torch", "timm", "transformers", "sklearn", "pandas"}} & set(sys.modules)
assert sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__.endswith("stub")
assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    plain = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    subprocess.run([sys.executable, "-c", program], env=plain | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_products_are_of_8_bits_with_or_without_vnni(instructions, default):
    if default.arithmetic != "int8":
        pytest.skip("needs an x86 processor")
    program = """
from unida.features.cache import converted_folder
from unida.features.engine import _compiled
import numpy as np, openvino
(file,) = converted_folder().glob("*.xml")
nodes = openvino.compile_model(file, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}).get_runtime_model().get_ops()
kernels = [[node.get_rt_info()[key].astype(str) for key in ("layerType", "primitiveType")] for node in nodes]
print(sum(layer == "Convolution" and kernel.endswith("I8") for layer, kernel in kernels))
print(*_compiled(file, "int8", 1)(np.full((1, 32, 32, 3), 9, np.uint8))[0])
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": instructions}
    count, *feature = map(float, subprocess.check_output([sys.executable, "-c", program], env=environment).split())
    trunk = Backbone(default.spec, EXACT)
    assert count == 4 * sum(name.endswith("qkv") for name, _ in trunk.trunk.named_modules()) + 1  # and the pool's keys
    assert unit(np.array(feature)) @ unit(trunk(np.full((1, 32, 32, 3), 9, np.uint8))[0]) > 0.995


def test_a_damaged_conversion_is_made_again(default, shared_cache, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("UNIDA_CACHE", str(shutil.copytree(shared_cache, tmp_path / "cache")))
    (file,) = converted_folder().glob("*.bin")
    file.write_bytes(file.read_bytes()[:1000])
    assert (outputs(again := Engine(default.spec, CPU)) == outputs(default)).all()
    assert capsys.readouterr().out == ""
    Cache().clear()
    assert not list(converted_folder().iterdir())
    assert (outputs(again) == outputs(default)).all()


def test_each_arithmetic_has_its_own_entries(siglip, openvino, monkeypatch):
    spec, precisions = specify(weights=siglip), ("float32", "bfloat16")
    origins = [Engine(spec, Hardware("cpu", each)).origin for each in precisions]
    monkeypatch.setenv("UNIDA_ENGINE", "torch")
    origins += [Engine(spec, Hardware(name, each)).origin for name in ("cpu", "cuda") for each in precisions]
    assert len(set(origins)) == 6


def test_torch_takes_over_without_openvino(openvino, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    assert not CPU.uses_openvino
    monkeypatch.setenv("UNIDA_ENGINE", "onnx")
    with pytest.raises(UnidaError, match="openvino or torch"):
        assert CPU.uses_openvino


def test_a_gpu_always_gets_a_full_batch(siglip):
    sizes = []
    engine = Engine(
        specify(weights=siglip, size=32), Hardware("cuda"), 8, lambda views: sizes.append(len(views)) or views
    )
    assert (len(outputs(engine)), sizes) == (5, [8])


@pytest.mark.parametrize("limit", ["20", "0"])
def test_every_picture_has_a_row_also_from_the_cache(limit, siglip, pictures, tmp_path, monkeypatch):
    monkeypatch.setenv("UNIDA_CACHE_GB", limit)
    (tmp_path / "bad.png").write_text("no image")
    given = [tmp_path / "bad.png", Image.new("RGB", (40, 40), "grey"), tmp_path / "gone.png", *pictures]
    spec = specify(weights=siglip, size=32)
    expected = Backbone(spec, EXACT)([spec.framing.load(each) for each in pictures])
    for embedded in (embed_images(given, spec, EXACT, 4) for _ in range(2)):
        assert (set(embedded.unreadable), embedded.blank) == ({0, 2}, {1})
        assert not embedded.features[[0, 2]].any()
        np.testing.assert_allclose(embedded.features[3:], expected, atol=1e-5)


def test_a_smaller_image_gets_positions_that_are_interpolated_and_not_blurred(siglip):
    def positions(size):
        trunk = Backbone(specify(weights=siglip, size=size), Hardware("cpu", "float32")).trunk
        table = next(each for name, each in trunk.named_parameters() if name.endswith("pos_embed"))
        return table.detach().mT.unflatten(2, (size // 16, size // 16))

    torch.testing.assert_close(positions(160), torch.nn.functional.interpolate(positions(224), 10, mode="bicubic"))
