"""The device, and the fastest number format that it runs natively."""

from dataclasses import dataclass
from typing import Self

import torch

from unida.errors import UnidaError
from unida.features import processes

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # of the backbone alone: heads, losses and similarities stay in float32

    @classmethod
    def find(cls, device: str | None = None, precision: str | None = None) -> Self:
        found = _device(device)
        if precision is None:
            return cls(found, torch.bfloat16 if _has_bfloat16(found) else torch.float32)
        if precision not in _PRECISIONS:
            raise UnidaError(f"There is no precision {precision!r}. Choose float32 or bfloat16.")
        return cls(found, _PRECISIONS[precision])

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def integer_bits(self) -> int:
        """Of a weight in oneDNN's fast integer products; 0 where it has none. Without VNNI, 8 would overflow."""
        has = torch.cpu.get_capabilities().get
        if self.device.type != "cpu" or not torch.backends.mkldnn.is_available() or not has("avx2"):
            return 0
        return 8 if has("avx512_vnni") or has("avx_vnni") else 7

    @property
    def layout(self) -> torch.memory_format:
        return torch.contiguous_format if self.device.type == "mps" else torch.channels_last

    @property
    def batch_size(self) -> int:
        """Images through a backbone at once. On a CPU, larger batches lose a third of the speed to memory traffic."""
        return 8 if self.device.type == "cpu" else 64

    def room_for_images(self) -> int:
        """Bytes of decoded images that may stay on the device: a tenth of a GPU's free memory."""
        return torch.cuda.mem_get_info(self.device)[0] // 10 if self.device.type == "cuda" else 0

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)


def sent(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """On the device, without waiting for its earlier work. Only CUDA takes its copy of the source at once."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def _device(name: str | None) -> torch.device:
    gpus = ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    mps = torch.backends.mps.is_available() and processes.count() == 1  # processes cannot exchange its tensors
    present = [*gpus * torch.cuda.is_available(), *["mps"] * mps, "cpu"]
    if name is not None and name not in present:
        raise UnidaError(f"This machine has no device {name!r}. Choose from: {', '.join(present)}.")
    return torch.device(name or present[0])


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only instructions count."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
