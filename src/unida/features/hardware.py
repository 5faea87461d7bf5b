"""The device, its number format, and the library that runs a frozen backbone there. torch is imported only at need."""

from __future__ import annotations

import logging
import os
import platform
import shutil
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from unida.errors import UnidaError
from unida.features import processes

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    name: str  # of the device
    asked_precision: str | None = None  # None is the fastest that keeps the features

    @classmethod
    def find(cls, device: str | None = None, precision: str | None = None) -> Self:
        if precision not in (None, "float32", "bfloat16"):
            raise UnidaError(f"There is no precision {precision!r}. Choose float32 or bfloat16.")
        if device == "cpu" or (device is None and not _may_have_gpu()):
            return cls("cpu", precision)
        present = [*_gpus(), "cpu"]
        if device is not None and device not in present:
            raise UnidaError(f"This machine has no usable device {device!r}. Choose from: {', '.join(present)}.")
        return cls(_own_gpu(device or present[0], present), precision)

    @property
    def precision(self) -> str:
        """Of the backbone's floats alone: heads, losses and similarities stay in float32."""
        return self.asked_precision or ("bfloat16" if _has_bfloat16(self.name) else "float32")

    @property
    def uses_openvino(self) -> bool:
        engine = os.environ.get("UNIDA_ENGINE") or "openvino"
        if engine not in ("openvino", "torch"):
            raise UnidaError(f"UNIDA_ENGINE must be openvino or torch, not {engine!r}.")
        return self.name == "cpu" and engine == "openvino" and find_spec("openvino") is not None

    @property
    def batch_size(self) -> int:
        """Images through torch at once. On a CPU, larger batches lose a third of the speed to memory traffic."""
        return 8 if self.name == "cpu" else 64

    @property
    def device(self) -> torch.device:
        import torch

        return torch.device(self.name)

    @property
    def dtype(self) -> torch.dtype:
        import torch

        return getattr(torch, self.precision)

    @property
    def layout(self) -> torch.memory_format:
        import torch

        return torch.contiguous_format if self.name == "mps" else torch.channels_last

    def room_for_images(self) -> int:
        """Bytes of decoded images that may stay on the device: a tenth of a GPU's free memory."""
        import torch

        return torch.cuda.mem_get_info(self.name)[0] // 10 if self.name.startswith("cuda") else 0

    def autocast(self) -> torch.autocast:
        import torch

        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bfloat16")


def sent(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """On the device, without waiting for its earlier work. Only CUDA takes its copy of the source at once."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def _may_have_gpu() -> bool:
    """From the drivers of NVIDIA, AMD and WSL, since asking torch takes seconds."""
    drivers = any(Path("/dev", name).exists() for name in ("nvidiactl", "kfd", "dxg"))
    return drivers or bool(shutil.which("nvidia-smi")) or platform.system() == "Darwin"


@cache
def _cuda_numbers() -> list[int]:
    """The cards that this build of torch has code for."""
    import torch

    if not torch.cuda.is_available():
        return []
    built = [int(name.split("_")[1].rstrip("af")) for name in torch.cuda.get_arch_list() if "_" in name]
    usable = []
    for number in range(torch.cuda.device_count()):
        if torch.cuda.get_device_capability(number) >= divmod(min(built, default=0), 10):
            usable.append(number)
        else:
            log.warning("%s is too old for this build of torch, and is not used.", torch.cuda.get_device_name(number))
    return usable


def _gpus() -> list[str]:
    import torch

    cards = [f"cuda:{number}" for number in _cuda_numbers()]
    mps = torch.backends.mps.is_available() and processes.count() == 1  # processes cannot exchange its tensors
    return ["cuda"] * bool(cards) + cards + ["mps"] * mps


def _own_gpu(name: str, present: list[str]) -> str:
    """Under torchrun, a process takes the GPU of its local rank."""
    rank, count = processes.on_this_machine()
    if count == 1 or not name.startswith("cuda"):
        return present[1] if name == "cuda" and "cuda:0" not in present else name
    if name != "cuda" or any(f"cuda:{each}" not in present for each in range(count)):
        raise UnidaError(
            f"Each of this machine's {count} processes needs a GPU of its own. "
            "Start one for each GPU with --device cuda, or use --device cpu."
        )
    return f"cuda:{rank}"


@cache
def _has_bfloat16(device: str) -> bool:
    """Emulated bfloat16 is slower than float32, so only instructions count."""
    if device.startswith("cuda"):
        import torch

        return torch.cuda.get_device_capability(device) >= (8, 0)
    if device != "cpu" or not find_spec("openvino"):
        return False
    import openvino

    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
