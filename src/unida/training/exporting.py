"""A model as one ONNX file."""

import json
import logging
import warnings
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from unida.data.classes import UNKNOWN
from unida.errors import UnidaError
from unida.features.backbone import Backbone
from unida.features.hardware import Hardware
from unida.files import replacing
from unida.training.model import Model

OUTPUTS = ["label", "confidence", "unknown_score"]
MOST_BYTES = 2**31  # of one protobuf message


class _Deployed(nn.Module):
    def __init__(self, model: Model, strictness: float) -> None:
        super().__init__()
        self.trunk = model.backbone.trunk if model.backbone else nn.Identity()
        self.model, self.strictness = model, strictness

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        answers = self.model.answer(self.model.encoder(self.trunk(inputs)), self.strictness)
        return tuple(getattr(answers, name) for name in OUTPUTS)


def export_onnx(model: Model, file: Path, strictness: float) -> None:
    """In float32, from a batch of uint8 pixels (or of embeddings) to `OUTPUTS`."""
    if not find_spec("onnxscript"):
        raise UnidaError("Exporting needs unida's onnx extra: pip install onnx onnxscript")
    backbone = model.backbone and Backbone(replace(model.backbone.spec, fast=False), Hardware.find("cpu", "float32"))
    deployed = _Deployed(model.rebuilt(backbone), strictness).eval()
    if sum(tensor.nbytes for tensor in deployed.parameters()) >= MOST_BYTES:
        raise UnidaError("This model is over the 2 GB that one ONNX file holds. Adapt with a smaller backbone.")
    metadata = {"labels": [*model.classes, UNKNOWN], "strictness": strictness}
    if backbone:
        name, example = "pixels", torch.zeros(2, backbone.spec.size, backbone.spec.size, 3, dtype=torch.uint8)
        metadata["resize"] = backbone.spec.framing.rule()
    else:
        name, example = "embeddings", torch.ones(2, model.method.dim)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # its notes are for torch's developers
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            deployed,
            (example,),
            input_names=[name],
            output_names=OUTPUTS,
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props.update({key: json.dumps(value) for key, value in metadata.items()})
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    with replacing(file) as draft:
        draft.write_bytes(program.model_proto.SerializeToString())
