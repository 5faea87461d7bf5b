"""What runs a frozen trunk: OpenVINO on a CPU, and torch elsewhere."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from unida.data.views import Transform
from unida.features import processes
from unida.features.cache import converted_folder
from unida.features.hardware import Hardware
from unida.features.spec import Spec

log = logging.getLogger(__name__)

Run = Callable[[Sequence[np.ndarray]], np.ndarray]

CONVERSION_VERSION = 1  # raise it when a conversion changes


class Engine:
    """Nothing is loaded before the first call. `in_torch` is the same backbone, if it has been built."""

    def __init__(self, spec: Spec, hardware: Hardware, batch_size: int | None = None, in_torch: Run | None = None):
        if spec.weights:  # a wrong file shows now, even if every output is cached
            spec.checked_weights()
        self.spec, self.hardware, self._in_torch = spec, hardware, in_torch
        self._openvino = hardware.uses_openvino
        self._trunk = spec.name, spec.sha256, spec.size, spec.finetune, spec.version
        # OpenVINO takes one image on each core. A batch only says how often they wait for each other.
        self.batch_size = batch_size or (8 * processes.cores() if self._openvino else hardware.batch_size)

    @property
    def origin(self) -> tuple[object, ...]:
        """All that an output depends on, besides its view."""
        library = "openvino" if self._openvino else "torch"
        device = self.hardware.name.partition(":")[0]
        return *self._trunk, CONVERSION_VERSION, library, version(library), device, self.hardware.precision

    def __call__(self, pixels: Sequence[np.ndarray], transforms: Sequence[Transform]) -> np.ndarray:
        """From framed uint8 pixels to the trunk's outputs in float32."""
        crops = (each[self.spec.framing.window(each.shape)] for each in pixels)
        views = [transform(crop) for transform, crop in zip(transforms, crops, strict=True)]
        if self.hardware.name != "cpu":  # a GPU's kernels, and so its rounding, go by the batch's size
            views += views[:1] * (self.batch_size - len(views))
        return self._run(views)[: len(pixels)]

    @cached_property
    def _run(self) -> Run:
        if self._openvino:
            return _compiled(self._converted(), self.hardware.precision)
        from unida.features.backbone import Backbone

        return self._in_torch or Backbone(self.spec, self.hardware)

    def _converted(self) -> Path:
        name = hashlib.sha256(repr((self._trunk, CONVERSION_VERSION, version("openvino"))).encode()).hexdigest()
        file = converted_folder() / f"{name[:32]}.xml"
        if not file.exists():
            log.info("Converting %s for this processor. This is done once.", self.spec.name)
            from unida.features.conversion import convert

            convert(self.spec, file)
        return file


def _compiled(file: Path, precision: str) -> Run:
    """Each image is a request of its own, so its output cannot depend on the others."""
    import openvino

    options = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "INFERENCE_PRECISION_HINT": {"float32": "f32", "bfloat16": "bf16"}[precision],
        "INFERENCE_NUM_THREADS": processes.cores(),
        "NUM_STREAMS": processes.cores(),
        "ENABLE_CPU_PINNING": False,  # two jobs would choose the same cores
    }
    queue = openvino.AsyncInferQueue(openvino.Core().compile_model(file, "CPU", options))
    outputs: dict[int, np.ndarray] = {}
    queue.set_callback(lambda request, row: outputs.__setitem__(row, request.get_output_tensor().data[0].copy()))

    def run(views: Sequence[np.ndarray]) -> np.ndarray:
        for row, view in enumerate(views):
            queue.start_async(np.ascontiguousarray(view[None]), row)
        queue.wait_all()
        return np.stack([outputs.pop(row) for row in range(len(views))])

    return run
