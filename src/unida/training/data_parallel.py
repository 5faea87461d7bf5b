"""One training step on several processes.

Only the encoder's work is divided. Every process gets the whole batch's features and computes the same loss,
so a method and its state, such as DANCE's memory, are as they would be in one process.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.functional import batch_norm, pad
from torch.overrides import TorchFunctionMode

from unida.features import processes


def shared_pass(encode: Callable[[slice], Tensor], images: int) -> Tensor:
    """The features of all the images, each process encoding a part."""
    if not 1 < processes.count() <= images:
        return encode(slice(None))
    start, stop = (images * (processes.rank() + each) // processes.count() for each in (0, 1))
    with _WholeBatchNorm():
        features = encode(slice(start, stop))
    return _Sum.apply(pad(features, (0, 0, start, images - stop)))


def average_gradients(parameters: Iterable[nn.Parameter]) -> None:
    """A head has its whole gradient everywhere. The encoder has a part, which `_Sum` counted once a process."""
    if processes.count() == 1:
        return
    gradients = [each.grad for each in parameters if each.grad is not None]
    dist.all_reduce(total := torch.cat([each.flatten() for each in gradients]))
    for gradient, summed in zip(gradients, total.split([each.numel() for each in gradients]), strict=True):
        gradient.copy_(summed.view(gradient.shape) / processes.count())


class _Sum(torch.autograd.Function):
    """Over the processes."""

    @staticmethod
    def forward(_: Any, values: Tensor) -> Tensor:
        dist.all_reduce(total := values.clone(memory_format=torch.contiguous_format))
        return total

    @staticmethod
    def backward(_: Any, gradient: Tensor) -> Tensor:
        return _Sum.apply(gradient)


class _WholeBatchNorm(TorchFunctionMode):
    """Batch norm takes its statistics from all processes. torch's SyncBatchNorm does not run on a CPU."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is batch_norm and kwargs["training"]:
            return _normalised(*args, **kwargs)
        return function(*args, **kwargs or {})


def _normalised(
    values: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    *,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    rows = values.movedim(1, -1).float()
    # Doubles, since the variance is then found as a difference.
    variance, mean = (each.double() for each in torch.var_mean(rows.flatten(0, -2), 0, correction=0))
    moments = torch.stack([torch.ones_like(mean), mean, variance + mean.square()])
    size, sums, squares = _Sum.apply(moments * rows[..., 0].numel())
    mean, variance = (sums / size).float(), (squares / size - (sums / size).square()).float()
    if running_mean is not None and running_var is not None:
        running_mean.lerp_(mean.detach(), momentum)
        running_var.lerp_((variance * size / (size - 1)).detach().float(), momentum)
    scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
    return torch.addcmul((0 if bias is None else bias) - mean * scale, rows, scale).movedim(-1, 1).to(values.dtype)
