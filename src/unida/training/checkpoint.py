"""The file from which an interrupted run goes on."""

import json
import logging
import time
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from unida.errors import UnidaError
from unida.features import processes
from unida.files import write_bytes
from unida.training.state import restore, snapshot

log = logging.getLogger(__name__)

SAVE_EVERY = 20.0  # seconds


@dataclass
class Position:
    """The next step to take, and the losses so far."""

    stage: int = 0
    step: int = 0
    curves: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # stage -> "step" or term -> values


class Checkpoint:
    def __init__(self, file: Path | None, fingerprint: str, model: nn.Module) -> None:
        """`fingerprint` names the data and settings; another run's checkpoint is passed over."""
        self._file, self._fingerprint, self._model = file, fingerprint, model
        self._saved_at = time.monotonic()
        self._momenta: dict[int, Tensor] = {}

    def resume(self) -> Position:
        if not (found := processes.by_first(self._read)):
            return Position()
        tensors, position = found
        self._momenta = {int(name): tensors.pop(name) for name in list(tensors) if name.isdecimal()}
        restore(self._model, tensors)
        log.info("Resuming from step %d of stage %d.", position.step, position.stage + 1)
        return position

    def _read(self) -> tuple[dict[str, Tensor], Position] | None:
        if self._file is None or not self._file.exists():
            return None
        try:
            with safe_open(self._file, "pt") as file:
                notes = file.metadata() or {}
            tensors, checksum = safetensors.torch.load(self._file.read_bytes()), notes["checksum"]
        except (SafetensorError, KeyError):
            raise UnidaError(f"{self._file} is not a checkpoint, or is damaged. Delete it to start again.") from None
        if checksum != _checksum(tensors):
            log.warning("The checkpoint is damaged; training starts again.")
            return None
        if notes["fingerprint"] != self._fingerprint:
            log.warning("The checkpoint is of other data or settings; training starts again.")
            return None
        return tensors, Position(**json.loads(notes["position"]))

    def resume_optimiser(self, optimiser: torch.optim.Optimizer) -> None:
        for number, state in enumerate(optimiser.state.values() if self._momenta else ()):
            state["momentum_buffer"].copy_(self._momenta[number])
        self._momenta = {}

    def save_if_due(self, position: Position, optimiser: torch.optim.Optimizer | None = None) -> None:
        if self._file is None or processes.rank() or time.monotonic() - self._saved_at < SAVE_EVERY:
            return
        state = optimiser.state.values() if optimiser else ()
        momenta = {str(number): each["momentum_buffer"].cpu().contiguous() for number, each in enumerate(state)}
        notes = {"fingerprint": self._fingerprint, "position": json.dumps(asdict(position))}
        tensors = snapshot(self._model) | momenta
        write_bytes(self._file, safetensors.torch.save(tensors, notes | {"checksum": _checksum(tensors)}))
        self._saved_at = time.monotonic()


def _checksum(tensors: dict[str, Tensor]) -> str:
    return str(sum(zlib.crc32(each.numpy().tobytes()) for each in tensors.values()))
