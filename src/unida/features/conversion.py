"""A frozen trunk as an OpenVINO model."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import openvino
import torch

from unida.errors import UnidaError
from unida.features.backbone import Backbone
from unida.features.hardware import Hardware
from unida.features.int8 import quantise
from unida.features.spec import Spec


def convert(spec: Spec, file: Path, int8: bool) -> None:
    trunk = Backbone(spec, Hardware("cpu", "float32")).trunk
    if int8:
        quantise(trunk, spec.size)
    example = torch.zeros(1, spec.size, spec.size, 3, dtype=torch.uint8)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            traced = torch.jit.trace(trunk, example, check_trace=False)
            model = openvino.convert_model(traced, example_input=example, input=[example.shape])
    except Exception as error:  # each unsupported operation fails in its own way
        raise UnidaError(
            f"OpenVINO cannot run {spec.name} ({type(error).__name__}). Set UNIDA_ENGINE=torch."
        ) from error
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        openvino.save_model(model, draft, compress_to_fp16=False)
        for suffix in (".bin", ".xml"):  # the second says that the first is whole
            draft.with_suffix(suffix).replace(file.with_suffix(suffix))
