"""Small generated data and models that tests share."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image
from sentencepiece import SentencePieceTrainer

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220), "yellow": (230, 230, 30)}
SOURCE_CLASSES = ("blue", "green", "red")
TARGET_CLASSES = ("green", "red", "yellow")


def picture(name, random):
    """The class's colour, brighter towards the top so that rotations show."""
    shade = np.linspace(1, 0.4, 40)[:, None, None]
    pixels = shade * np.array(COLOURS[name]) + random.normal(0, 12, (40, 48, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write_domain(folder, classes, seed, per_class=6):
    random = np.random.default_rng(seed)
    for name in classes:
        (folder / name).mkdir(parents=True)
        for number in range(per_class):
            picture(name, random).save(folder / name / f"{name}{number}.png")
    return folder


def random_weights(name, folder, seed=0):
    torch.manual_seed(seed)
    network = timm.create_model(name)
    for parameter in network.parameters():  # timm starts some layers at zero, which would hide the rest
        parameter.data += 0.02 * torch.randn_like(parameter)
    file = folder / f"{name}-{seed}.safetensors"
    safetensors.torch.save_file(network.state_dict(), file)
    return file


def random_siglip(folder, width=64, depth=3):
    """A folder like the hub's, with small towers of random weights and a tokenizer of letters."""
    linears = {f"self_attn.{part}_proj": (width, width) for part in ("q", "k", "v", "out")}
    mlp = {"mlp.fc1": (4 * width, width), "mlp.fc2": (width, 4 * width)}
    block = linears | mlp | {"layer_norm1": (width,), "layer_norm2": (width,)}
    blocks = {f"encoder.layers.{number}.{name}": shape for number in range(depth) for name, shape in block.items()}
    head = mlp | {"attention.out_proj": (width, width), "layernorm": (width,)}
    towers = {
        "text_model": blocks | {"final_layer_norm": (width,), "head": (width, width)},
        "vision_model": blocks
        | {f"head.{name}": shape for name, shape in head.items()}
        | {"embeddings.patch_embedding": (width, 3, 16, 16), "post_layernorm": (width,)},
    }
    shapes = {
        "text_model.embeddings.position_embedding.weight": (64, width),
        "text_model.embeddings.token_embedding.weight": (40, width),
        "vision_model.embeddings.position_embedding.weight": (196, width),
        "vision_model.head.probe": (1, 1, width),
        "vision_model.head.attention.in_proj_weight": (3 * width, width),
        "vision_model.head.attention.in_proj_bias": (3 * width,),
    }
    for tower, layers in towers.items():
        for name, shape in layers.items():
            shapes |= {f"{tower}.{name}.weight": shape, f"{tower}.{name}.bias": shape[:1]}
    random = torch.Generator().manual_seed(0)
    tensors = {
        name: 0.1 * torch.randn(shape, generator=random) + ("norm" in name and name.endswith("weight"))
        for name, shape in shapes.items()
    }
    safetensors.torch.save_file(tensors, folder / "model.safetensors")
    options = {"model_type": "char", "pad_id": 0, "eos_id": 1, "bos_id": 2, "unk_id": 3, "minloglevel": 2}
    letters = iter(["the quick brown fox jumps over the lazy dog."])
    SentencePieceTrainer.train(sentence_iterator=letters, model_prefix=folder / "tokenizer", **options)
    return folder


def shifted_embeddings(shared=6, gone=2, new=3, per_class=25, dim=48, seed=0):
    """((source embeddings, labels), (target embeddings, labels)) of Gaussian classes under a domain shift."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(shared + gone + new, dim))

    def domain(classes, shift):
        labels = np.repeat(classes, per_class)
        embeddings = centres[labels] + shift + 0.5 * random.normal(size=(len(labels), dim))
        return embeddings.astype(np.float32), np.array([f"class {label}" for label in labels])

    target_classes = [*range(shared), *range(shared + gone, len(centres))]
    return domain(range(shared + gone), 0), domain(target_classes, 0.3 * random.normal(size=dim))


def state(adapter):
    """Every number that a model has learnt."""
    parts = (each.tensors for each in (adapter._model.network, adapter._model.anchors) if each)
    return {name: torch.tensor(tensor) for part in parts for name, tensor in part.items()}


def assert_same_model(first, second):
    torch.testing.assert_close(state(first), state(second), rtol=0, atol=0)


def framed(file, rule):
    """The resize rule as the docs state it."""
    image, side, size = Image.open(file).convert("RGB"), rule["side"], rule["size"]
    shape = [side * length // min(image.size) if rule["keep_aspect"] else side for length in image.size]
    pixels = np.asarray(image.resize(shape, Image.Resampling[rule["filter"]]))
    top, left = (np.array(pixels.shape[:2]) - size) // 2
    return pixels[top : top + size, left : left + size]


def assert_exported(file, inputs, expected, within=2e-3):
    """An ONNX file gives these predictions for those embeddings or image files."""
    import onnxruntime

    session = onnxruntime.InferenceSession(file)
    about = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    pixels = "resize" in about
    feed = (
        {"pixels": np.stack([framed(each, about["resize"]) for each in inputs])} if pixels else {"embeddings": inputs}
    )
    got = dict(zip([each.name for each in session.get_outputs()], session.run(None, feed), strict=True))
    for name in ("label", "closest_class"):
        assert [about["labels"][index] for index in got[name]] == list(getattr(expected, name))
    for name in ("confidence", "unknown_score", "probabilities"):
        if getattr(expected, name) is not None:
            np.testing.assert_allclose(got[name], getattr(expected, name), atol=within)
    np.testing.assert_allclose(got["embedding"], expected.embeddings, atol=within)
    np.testing.assert_array_equal(got.get("accepted"), expected.accepted)


def assert_same_loss(actual, naive, *inputs):
    """In value, and in the gradient for each input."""
    torch.testing.assert_close(actual, naive)
    gradients = (torch.autograd.grad(loss.sum(), inputs, retain_graph=True) for loss in (actual, naive))
    torch.testing.assert_close(*gradients)


def naive_entropy(logits, epsilon=0.0):
    total = sum(logit.exp() for logit in logits)
    return -sum(logit.exp() / total * (logit.exp() / total + epsilon).log() for logit in logits)


def naive_cross_entropy(logits, labels):
    return sum(-(row[label].exp() / row.exp().sum()).log() for row, label in zip(logits, labels, strict=True)) / len(
        labels
    )


def doubles(*shape, seed=0):
    return torch.randn(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed), requires_grad=True)


class FakeBatch:
    """A batch of given features, which logs its passes."""

    def __init__(self, features, labels=None, positions=None, transformed=None, name="", log=None, step=0):
        self._features, self._transformed, self._name, self._log = features, transformed, name, log
        self.labels, self.positions, self.step, self.remembered = labels, positions, step, True

    def features(self):
        if self._log is not None:
            self._log.append(self._name)
        return self._features

    def transformed(self, among=()):
        if self._log is not None:
            self._log.append(f"{self._name} rotated")
        return self._transformed


def real_data():
    """The folder of benchmark data. Without one, the test is skipped."""
    folder = Path(os.environ.get("UNIDA_DATA") or Path(__file__).parents[2] / "shared/data")
    if not folder.is_dir():
        pytest.skip("needs the benchmark data; set UNIDA_DATA")
    return folder
