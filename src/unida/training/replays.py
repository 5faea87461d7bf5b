"""Training passes as CUDA graphs. At the papers' batch sizes, launching a backbone's kernels one by one takes longer
than running them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


class Replays:
    """Within `step()`, these modules capture each pass the first time, and replay it afterwards."""

    def __init__(self, modules: Sequence[nn.Module]) -> None:
        self._modules, self._passes, self._learning = modules, dict[object, _Pass](), 0

    @contextmanager
    def step(self) -> Iterator[None]:
        self._learning = 0
        for module in self._modules:
            module.forward = partial(self._forward, module)
        try:
            yield
        finally:
            for module in self._modules:
                del module.forward

    def _forward(self, module: nn.Module, inputs: Tensor) -> Tensor:
        learns = torch.is_grad_enabled() and any(each.requires_grad for each in module.parameters())
        self._learning += learns
        # A pass that learns holds its activations until the backward pass, so each of a step needs its own graph.
        key = module, inputs.shape, learns and self._learning
        if key not in self._passes:
            self._passes[key] = _Pass(module, inputs, learns)
        return _Replay.apply(self._passes[key], inputs, torch.empty(0, requires_grad=learns))


class _Pass:
    def __init__(self, module: nn.Module, inputs: Tensor, learns: bool) -> None:
        self.inputs, self.forward, self.backward = inputs.clone(), torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        self.parameters = [each for each in module.parameters() if each.requires_grad and learns]
        run, buffers = partial(type(module).forward, module, self.inputs), [each.clone() for each in module.buffers()]
        with torch.random.fork_rng([inputs.device]):  # a rehearsal, in which the libraries choose their kernels
            outputs = run()
            self.gradient = torch.zeros_like(outputs)
            self._gradients(outputs)
        del outputs  # or its graph would tie the captured one to this stream
        for buffer, before in zip(module.buffers(), buffers, strict=True):
            buffer.copy_(before)
        with torch.cuda.graph(self.forward):
            outputs = run()
        if learns:
            with torch.cuda.graph(self.backward, self.forward.pool()):
                self.gradients = self._gradients(outputs)
        self.outputs = outputs.detach()

    def _gradients(self, outputs: Tensor) -> dict[nn.Parameter, Tensor]:
        """Laid out as their parameters are, which the fused optimiser needs."""
        if not self.parameters:
            return {}
        with torch.autocast("cuda", enabled=False):
            found = torch.autograd.grad(outputs, self.parameters, self.gradient, allow_unused=True)
        return {
            parameter: each if each.stride() == parameter.stride() else torch.empty_like(parameter).copy_(each)
            for parameter, each in zip(self.parameters, found, strict=True)
            if each is not None
        }


class _Replay(torch.autograd.Function):
    """It sums the parameters' gradients itself, where autograd would launch a kernel or two for each."""

    @staticmethod
    def forward(context: Any, captured: _Pass, inputs: Tensor, _needs_backward: Tensor) -> Tensor:
        context.captured = captured
        captured.inputs.copy_(inputs)
        captured.forward.replay()
        return captured.outputs.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, None]:
        captured = context.captured
        captured.gradient.copy_(gradient)
        captured.backward.replay()
        sums = [(each.grad, new) for each, new in captured.gradients.items() if each.grad is not None]
        if sums:
            torch._foreach_add_(*zip(*sums, strict=True))
        for parameter, new in captured.gradients.items():
            if parameter.grad is None:
                parameter.grad = new
        return None, None, None
