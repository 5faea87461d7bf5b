"""A model as one ONNX file."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from unida.data.appearance import FLAT
from unida.data.classes import UNKNOWN
from unida.errors import UnidaError
from unida.features.backbone import Backbone
from unida.features.hardware import Hardware
from unida.files import replacing
from unida.model.anchors import AnchorClassifier
from unida.model.model import Model, decide
from unida.training.network import Network

OUTPUTS = ["label", "confidence", "unknown_score", "closest_class", "probabilities", "embedding"]
MOST_BYTES = 2**31  # of one protobuf message


class _Deployed(nn.Module):
    """`Model.predict` in torch and float32, from pixels or embeddings. Of a backbone, it has the image tower only."""

    def __init__(self, model: Model, strictness: float, cut: float | None) -> None:
        super().__init__()
        hardware, self.strictness, self.cut = Hardware.find("cpu", "float32"), strictness, cut
        self.network = model.network.on(model.spec, hardware) if isinstance(model.network, Network) else None
        backbone = self.network.backbone if self.network else model.spec and Backbone(model.spec, hardware)
        self.trunk = backbone.trunk if backbone else nn.Identity()
        self.anchors = nn.Module()
        for name, tensor in model.anchors.tensors.items() if model.anchors else ():
            self.anchors.register_buffer(name, torch.tensor(tensor))

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        features = self.network.encoder(self.trunk(inputs)) if self.network else self.trunk(inputs)
        anchors = dict(self.anchors.named_buffers())
        scores = self.network(features) if self.network and not anchors else AnchorClassifier(anchors).scores(features)
        answers, blank = decide(scores, self.strictness, torch), torch.zeros_like(scores.group, dtype=torch.bool)
        if inputs.ndim == 4:
            blank = (inputs.float().amax((1, 2)) - inputs.float().amin((1, 2))).amax(1) <= FLAT
        unknown = nn.functional.pad(torch.ones(1), (answers.probabilities.shape[1] - 1, 0))
        outputs = (
            answers.label.masked_fill(blank, len(unknown) - 1),
            answers.confidence.masked_fill(blank, 1),
            answers.unknown_score.masked_fill(blank, 1),
            answers.closest_class,
            torch.where(blank[:, None], unknown, answers.probabilities),
            answers.embedding,
        )
        return outputs if self.cut is None else (*outputs, (answers.confidence >= self.cut) & ~blank)


def export_onnx(model: Model, file: Path, strictness: float) -> None:
    """From a batch of uint8 pixels, or of embeddings, to `OUTPUTS`, and `accepted` if the model has a cut."""
    if not find_spec("onnxscript"):
        raise UnidaError("Exporting needs onnxscript. In unida's folder, run: pip install '.[onnx]'")
    cut = model.cut_at(strictness)
    deployed = _Deployed(model, strictness, cut).eval()
    if sum(tensor.nbytes for tensor in (*deployed.parameters(), *deployed.buffers())) >= MOST_BYTES:
        raise UnidaError("This model is over the 2 GB that one ONNX file holds. Adapt with a smaller backbone.")
    metadata = {"labels": [*model.classes, UNKNOWN], "strictness": strictness} | ({} if cut is None else {"cut": cut})
    if spec := model.spec:
        name, example = "pixels", torch.zeros(2, spec.size, spec.size, 3, dtype=torch.uint8)
        metadata["resize"] = spec.framing.rule()
    else:
        name, example = "embeddings", torch.ones(2, model.dim)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # its notes are for torch's developers
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            deployed,
            (example,),
            input_names=[name],
            output_names=OUTPUTS if cut is None else [*OUTPUTS, "accepted"],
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
