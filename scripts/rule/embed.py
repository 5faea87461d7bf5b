"""Embed the images and class names from which the rule learns, and on which it is measured. It can be resumed.

    python scripts/rule/embed.py data/ work/ [EMBEDDING]...

The images are at data/DATASET/DOMAIN/CLASS/, and go to work/EMBEDDING/DATASET/DOMAIN.npz.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from suites import SCRIPTS
from timm.models.vision_transformer import Block

from unida.data.inputs import read_source
from unida.features.backbone import Backbone
from unida.features.embed import embed_images
from unida.features.hardware import Hardware
from unida.features.spec import specify
from unida.features.text import embed_names
from unida.features.weights import SIGLIP

CODES = [*map(str, range(81)), *(f"SKU-{4711 + number}" for number in range(81))]


def pooled(name, precision="float32", **options):
    return lambda files: embed_images(files, specify(name, **options), Hardware.find(None, precision)).features


def mean_token(block):
    """SigLIP's tokens after a block, or after its last norm. They stand for backbones that know less."""

    @torch.no_grad()
    def embed(files):
        backbone, rows = Backbone(specify(), Hardware.find(None, "float32")), []
        if block:
            layer = [each for each in backbone.trunk.modules() if isinstance(each, Block)][block - 1]
            layer.register_forward_hook(lambda _, __, out: rows.append(torch.layer_norm(out, out.shape[-1:]).mean(1)))
        else:
            layer = next(each for each in backbone.trunk.modules() if type(each).__name__ == "AttentionPoolLatent")
            layer.register_forward_pre_hook(lambda _, inputs: rows.append(inputs[0].mean(1)))
        for pixels in backbone.spec.framing.load_all(files):
            backbone.trunk(torch.from_numpy(pixels)[None].to(backbone.hardware.device))
        return torch.cat(rows).cpu().numpy()

    return embed


def every(step):
    return lambda labels: np.arange(0, len(labels), step if len(labels) > 100 else 1)


def thirty_a_class(labels):
    classes = (np.flatnonzero(np.equal(labels, name)) for name in np.unique(labels))
    return np.concatenate([rows[np.linspace(0, len(rows) - 1, min(30, len(rows)), dtype=int)] for rows in classes])


EMBEDDINGS = {  # how to embed, and which images of each suite; the samples keep this within hours of a slow CPU
    "siglip": (pooled(SIGLIP), {"wide": every(1), "suite": thirty_a_class}),
    "resnet": (pooled("resnet18.a1_in1k", size=160), {"wide": every(2)}),
    "last": (mean_token(None), {"wide": every(1)}),
    "mid": (mean_token(7), {"wide": every(1)}),
    # These are measured on, and not learnt from.
    "default": (pooled(SIGLIP, None), {"wide": every(1)}),
    "fast": (pooled(SIGLIP, None, fast=True), {"wide": every(1)}),
    "third": (pooled(SIGLIP), {"wide": every(3)}),
    "dino": (pooled("vit_base_patch14_dinov2.lvd142m"), {"wide": every(3)}),
}


def domains(suite):
    listed = json.loads((SCRIPTS / f"suites/{suite}.json").read_text())
    return sorted({f"{name}/{each}" for name in listed for pair in listed[name]["pairs"] for each in pair})


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:3])
    for embedding in sys.argv[3:] or EMBEDDINGS:
        embed, samples = EMBEDDINGS[embedding]
        for suite, sample in samples.items():
            for domain in domains(suite):
                if not (file := work / embedding / f"{domain}.npz").exists():
                    images, labels = read_source(data / domain)
                    rows = sample(labels)
                    file.parent.mkdir(parents=True, exist_ok=True)
                    np.savez(file, embeddings=embed([images.items[row] for row in rows]), labels=np.array(labels)[rows])
    if not (work / "text.npz").exists():
        names = sorted({each.name for name in domains("wide") + domains("suite") for each in (data / name).iterdir()})
        texts = {"names": embed_names(names, specify()), "codes": embed_names(CODES, specify())}
        np.savez(work / "text.npz", names_keys=names, codes_keys=CODES, **texts)
