"""The work that speed.py times in processes of their own. One that returns a dict has timed itself."""

import time
from pathlib import Path

import numpy as np
from PIL import Image

import unida.features  # noqa: F401  # switches the libraries' telemetry off


def stock_timm(files, device, precision):
    """Import timm, load DINOv2-B, and embed the files."""
    import timm
    import torch
    from torchvision import transforms

    from unida.features.weights import PINNED, WEIGHTS, hub_file

    name = "vit_base_patch14_dinov2.lvd142m"
    weights = {"file": str(hub_file(f"timm/{name}", WEIGHTS, PINNED[name].revision))}  # so that no network is timed
    network = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=weights, img_size=224).eval().to(device)
    normalise = transforms.Normalize(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
    view = transforms.Compose([transforms.Resize((224, 224)), transforms.ToTensor(), normalise])

    def load(batch):
        return torch.stack([view(Image.open(file).convert("RGB")) for file in batch])

    with torch.inference_mode(), torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16"):
        for pixels in torch.utils.data.DataLoader(files, 32, collate_fn=load, num_workers=4 * (device == "cuda")):
            network(pixels.to(device)).cpu()


def save_stock_openvino():
    from unida.features.conversion import convert
    from unida.features.spec import specify

    convert(specify(), Path("stock.xml"), int8=False)


def stock_openvino(files):
    """Embed with SigLIP 2 as OpenVINO does by default when it is asked for throughput."""
    import openvino

    queue = openvino.AsyncInferQueue(openvino.compile_model("stock.xml", "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"}))
    for file in files:
        queue.start_async(_pixels(file)[None])
    queue.wait_all()


def prepare(file, fast):
    """One image through the default engine, which converts the backbone if it must."""
    from unida.features.embed import embed_images
    from unida.features.hardware import Hardware
    from unida.features.spec import specify

    embed_images([Path(file)], specify(fast=fast), Hardware("cpu"))


def engine(files, library, device):
    """SigLIP 2 alone, once it is warm. torch must run first: the others are compared with its features."""
    from unida.data.views import UPRIGHT
    from unida.features.backbone import Backbone
    from unida.features.engine import Engine
    from unida.features.hardware import Hardware
    from unida.features.spec import specify

    pixels, exact = np.stack([_pixels(file) for file in files]), Hardware(device, "float32")
    if library == "torch":
        run = Backbone(specify(), exact)
    elif library == "onnxruntime":
        run = _onnxruntime(Backbone(specify(), Hardware("cpu", "float32")).trunk, pixels)
    else:
        chosen = Engine(specify(), Hardware(device))

        def run(views):
            return chosen(views, [UPRIGHT] * len(views))

    run(pixels[:2])
    started, features = time.perf_counter(), run(pixels)
    seconds, features = time.perf_counter() - started, features / np.linalg.norm(features, axis=1, keepdims=True)
    if library == "torch":
        np.save("exact.npy", features)
    cosines = (features * np.load("exact.npy")).sum(1)
    return {"seconds": seconds, "note": f"cosine to float32: mean {cosines.mean():.4f}, least {cosines.min():.4f}"}


def generated_fit(sources, targets, classes, device):
    """`fit` and `save` on embeddings."""
    from unida import Adapter

    source, target, truth = generated_domains(sources, targets, classes)
    started = time.perf_counter()
    adapter = Adapter(device=device).fit(source, target)
    adapter.save("generated", overwrite=True)
    return {"seconds": time.perf_counter() - started, "note": f"H-score {h_score(adapter.predictions_, truth):.1f}"}


def generated_domains(sources, targets, classes):
    """Source, target and its truth. A fifth of the classes are gone from the target, and as many are new, or -1."""
    random, gone = np.random.default_rng(0), classes // 5
    centres = random.normal(size=(classes + gone, 768))
    source = _generated(random, centres[:classes], sources)
    target, labels = _generated(random, centres[gone:] + 0.5 * random.normal(size=768), targets)
    return source, target, np.where(labels + gone < classes, labels + gone, -1)


def h_score(predictions, truth):
    from unida.evaluation.metrics import score

    return 100 * score(np.asarray(predictions), truth)


def _generated(random, centres, images):
    """Each image has its own amount of noise, so that some are easy and some hard."""
    labels = random.integers(len(centres), size=images)
    embeddings = random.standard_normal((images, centres.shape[1]), dtype=np.float32)
    embeddings *= random.uniform(0.5, 3.5, (images, 1)).astype(np.float32)
    for start in range(0, images, 10_000):  # all at once would double the peak
        embeddings[start : start + 10_000] += centres[labels[start : start + 10_000]]
    return embeddings, labels


def _onnxruntime(trunk, pixels):
    import onnxruntime
    import torch

    example, shapes = (torch.from_numpy(pixels[:2]),), ({0: torch.export.Dim("batch")},)
    torch.onnx.export(trunk.eval(), example, "trunk.onnx", input_names=["pixels"], dynamic_shapes=shapes, verbose=False)
    session = onnxruntime.InferenceSession("trunk.onnx")
    return lambda views: session.run(None, {"pixels": views})[0]


def _pixels(file):
    return np.array(Image.open(file).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC))
