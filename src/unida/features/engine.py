"""What runs a frozen trunk: OpenVINO on a CPU, and torch elsewhere."""

import hashlib
import logging
import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from unida.data.views import Transform
from unida.features import processes
from unida.features.cache import converted_folder
from unida.features.hardware import Hardware
from unida.features.spec import Spec
from unida.features.weights import SIGLIP

log = logging.getLogger(__name__)

Run = Callable[[Sequence[np.ndarray]], np.ndarray]

CONVERSION_VERSION = 3  # raise it when a conversion changes
FLOATS = {"float32": "f32", "bfloat16": "bf16", "int8": "f32"}  # OpenVINO's, for all but the 8-bit products


class Engine:
    """Nothing is loaded before the first call. `in_torch` is the same backbone, if it has been built."""

    def __init__(self, spec: Spec, hardware: Hardware, batch_size: int | None = None, in_torch: Run | None = None):
        if spec.weights:  # a wrong file shows now, even if every output is cached
            spec.checked_weights()
        self.spec, self.hardware, self._in_torch = spec, hardware, in_torch
        self.library = "openvino" if hardware.uses_openvino else "torch"
        # OpenVINO takes one image on each core. A batch only says how often they wait for each other.
        self.batch_size = batch_size or (16 * processes.cores() if hardware.uses_openvino else hardware.batch_size)
        self.threads = processes.cores()

    @property
    def arithmetic(self) -> str:
        """int8 only where it is known to keep the features, and the user has not chosen."""
        frozen = self.spec.finetune == "none" and not self.spec.live
        known = frozen and self.spec.name == SIGLIP and platform.machine() in ("x86_64", "AMD64")
        free = self.library == "openvino" and self.hardware.asked_precision is None
        return "int8" if known and free else self.hardware.precision

    @property
    def origin(self) -> tuple[object, ...]:
        """All that an output depends on, besides its view."""
        return *self._program, self.hardware.name.partition(":")[0], self.arithmetic

    def __call__(self, pixels: Sequence[np.ndarray], transforms: Sequence[Transform]) -> np.ndarray:
        """From framed uint8 pixels to the trunk's outputs in float32."""
        crops = (each[self.spec.framing.window(each.shape)] for each in pixels)
        views = [transform(crop) for transform, crop in zip(transforms, crops, strict=True)]
        if self.hardware.name != "cpu":  # a GPU's kernels, and so its rounding, go by the batch's size
            views += views[:1] * (self.batch_size - len(views))
        return self._run(views)[: len(pixels)]

    @property
    def _program(self) -> tuple[object, ...]:
        trunk = self.spec.name, self.spec.sha256, self.spec.size, self.spec.finetune, self.spec.version
        return *trunk, CONVERSION_VERSION, self.library, version(self.library)

    @cached_property
    def _run(self) -> Run:
        if self.library == "torch":
            from unida.features.backbone import Backbone

            return self._in_torch or Backbone(self.spec, self.hardware)
        int8 = self.arithmetic == "int8"
        file = converted_folder() / f"{hashlib.sha256(repr((self._program, int8)).encode()).hexdigest()[:32]}.xml"
        with suppress(RuntimeError):  # not converted yet, cleared or damaged
            return _compiled(file, self.arithmetic, self.threads)
        log.info("Preparing %s for this processor. This is done once.", self.spec.name)
        from unida.features.conversion import convert

        convert(self.spec, file, int8)
        return _compiled(file, self.arithmetic, self.threads)


def _compiled(file: Path, arithmetic: str, threads: int) -> Run:
    """Each image is a request of its own, so its output cannot depend on the others."""
    import openvino

    options = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "INFERENCE_PRECISION_HINT": FLOATS[arithmetic],
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": threads,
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
