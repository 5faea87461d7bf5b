"""Running a method's stages."""

import math
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from unida.errors import UnidaError
from unida.features import processes
from unida.methods.base import Findings, Method
from unida.methods.stages import Compute, Losses, Steps
from unida.progress import progress
from unida.training.batches import TrainingBatch, TrainingData
from unida.training.checkpoint import Checkpoint, Position
from unida.training.data_parallel import average_gradients
from unida.training.sampling import Sampler, generator
from unida.training.state import restore, snapshot

CURVE_POINTS = 100  # a stage; only at these does the loop wait for the device
WATCH_POINTS = 20
REMEMBERED_STEPS = 60  # batch norm keeps 0.9 of its statistics at a pass; at two passes a step, 3e-6 is then left


class Loop:
    def __init__(
        self, method: Method, data: TrainingData, seed: int, checkpoint: Path | None, fingerprint: str
    ) -> None:
        self._method, self._data, self._seed = method, data, seed
        processes.agree(fingerprint, "labels, settings or version of unida")
        method.prepare(data)
        self._model = nn.ModuleDict({"encoder": data.encoder, "method": method}).to(data.device)
        self._pretrained = snapshot(data.encoder)
        self._checkpoint = Checkpoint(checkpoint, fingerprint, self._model)
        self.position = self._checkpoint.resume()

    def run(self, watch: Callable[[str, int], None] | None = None) -> Findings:
        """`watch` is told the stage and the steps taken, now and then. It cannot affect training."""
        for number, stage in enumerate(self._method.stages(self._data)):
            if number < self.position.stage:
                continue
            if isinstance(stage, Compute):
                self._reseed(0)
                with torch.no_grad():
                    self._model.eval()
                    stage.run(self._data)
            else:
                self._descend(stage, watch)
            if processes.count() > 1:  # rounding may have parted them, and later stages depend on the state
                restore(self._model, processes.by_first(lambda: snapshot(self._model)))
            self.position = Position(number + 1, 0, self.position.curves)
            self._checkpoint.save_if_due(self.position)
        self._model.eval()
        self._reseed(0)
        with torch.no_grad():
            return self._method.findings(self._data)

    def _descend(self, stage: Steps, watch: Callable[[str, int], None] | None) -> None:
        position, samplers = self.position, self._samplers(stage)
        if stage.fresh_encoder and position.step == 0:
            restore(self._data.encoder, self._pretrained)
        optimiser = self._optimiser(stage)
        rates = [group["lr"] for group in optimiser.param_groups]
        self._checkpoint.resume_optimiser(optimiser)
        self._model.train()
        with progress(stage.name, stage.count, "steps", position.step) as bar:
            for step in range(position.step, stage.count):
                for group, rate in zip(optimiser.param_groups, rates, strict=True):
                    group["lr"] = rate * stage.schedule(step, stage.count)
                self._reseed(step)
                remembered = watch is not None or step >= stage.count - REMEMBERED_STEPS
                losses = stage.loss(**self._batches(stage, samplers, step, remembered))
                optimiser.zero_grad()
                torch.stack(list(losses.values())).sum().backward()
                if self._data.encoder.runs_backbone:
                    average_gradients(self._model.parameters())
                optimiser.step()
                position.step = step + 1
                if _due(step, stage.count, CURVE_POINTS):
                    self._note(stage, step, losses)
                if watch and _due(step, stage.count, WATCH_POINTS):
                    watch(stage.name, position.step)
                    self._model.train()
                self._checkpoint.save_if_due(position, optimiser)
                bar.update()

    def _samplers(self, stage: Steps) -> list[Sampler]:
        for draw in stage.draws.values():
            if draw.transforms:
                self._data.prepare(draw.images, draw.transforms)
        return [
            Sampler(draw, stage.batch_size, (self._seed, self.position.stage, number))
            for number, draw in enumerate(stage.draws.values())
        ]

    def _batches(self, stage: Steps, samplers: list[Sampler], step: int, remembered: bool) -> dict[str, TrainingBatch]:
        random = generator(self._seed, self.position.stage, step)
        return {
            name: TrainingBatch(self._data, draw, sampler.positions(step), step, remembered, random)
            for (name, draw), sampler in zip(stage.draws.items(), samplers, strict=True)
        }

    def _optimiser(self, stage: Steps) -> torch.optim.SGD:
        tail = self._data.encoder.tail.requires_grad_(stage.encoder_lr > 0)
        trained = [*stage.heads, (tail.parameters(), stage.encoder_lr)]
        optimiser = torch.optim.SGD(
            [{"params": list(parameters), "lr": lr} for parameters, lr in trained if lr],
            momentum=stage.momentum,
            nesterov=stage.momentum > 0,
            weight_decay=stage.weight_decay,
            fused=True,
        )
        # The fused kernel needs every momentum to exist from the start, laid out as its parameter is.
        for group in optimiser.param_groups:
            for parameter in group["params"]:
                optimiser.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return optimiser

    def _reseed(self, step: int) -> None:
        """Dropout, and a method's own draws, depend on the seed, stage and step alone."""
        # `torch.manual_seed` seeds every kind of device, at a cost that shows in small steps.
        generators = torch.default_generator if self._data.device.type == "cpu" else torch
        generators.manual_seed(hash((self._seed, self.position.stage, step)))

    def _note(self, stage: Steps, step: int, losses: Losses) -> None:
        values = {name: float(loss.detach()) for name, loss in losses.items()}
        if not all(map(math.isfinite, values.values())):
            raise UnidaError(f"The loss diverged by step {step + 1} of {stage.name!r}. Try a lower --set lr=RATE.")
        curve = self.position.curves.setdefault(stage.name, {})
        for name, value in {"step": step, **values}.items():
            curve.setdefault(name, []).append(round(value, 5))


def _due(step: int, count: int, points: int) -> bool:
    return step % math.ceil(count / points) == 0 or step == count - 1
