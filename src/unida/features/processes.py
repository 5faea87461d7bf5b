"""The processes that torchrun started. Outside `distributed()` there is one, and nothing here costs anything.

Inside it, every process must make the same calls in the same order.
"""

import atexit
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from unida.errors import UnidaError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Not torch's own state: a caller's job may well give each of its processes other images.
_count = ContextVar("count", default=1)


@contextmanager
def distributed() -> Iterator[None]:
    """Under torchrun, share the work of `fit` and `predict` among its processes."""
    if dist.is_available() and dist.is_torchelastic_launched() and not dist.is_initialized():
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
        atexit.register(lambda: dist.destroy_process_group() if dist.is_initialized() else None)  # later blocks use it
    token = _count.set(dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1)
    try:
        yield
    finally:
        _count.reset(token)


def count() -> int:
    return _count.get()


def rank() -> int:
    return dist.get_rank() if count() > 1 else 0


def gathered(own: Item) -> list[Item]:
    """Each process's value, by rank."""
    values: list[Any] = [own] * count()
    if count() > 1:
        dist.all_gather_object(values, own)
    return values


def agree(value: object, what: str) -> None:
    if any(other != value for other in gathered(value)):
        raise UnidaError(f"The processes differ in their {what}. Give every machine the same.")


def by_first(work: Callable[[], Result]) -> Result:
    """The first process does the work. All get its result, or its refusal."""
    if count() == 1:
        return work()
    outcome: list[Any] = [None]
    if rank() == 0:
        try:
            outcome = [work()]
        except (UnidaError, OSError) as error:
            outcome = [error]
    dist.broadcast_object_list(outcome)
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def own(items: Sequence[Item]) -> Sequence[Item]:
    """This process's share: they take the items in turn."""
    return items[rank() :: count()]


def merged(results: Iterator[Result], total: int) -> Iterator[Result]:
    """From the results for `own(items)`, those for all `total` items, in order."""
    for first in range(0, total, count()):
        yield from gathered(next(results) if first + rank() < total else None)[: total - first]  # type: ignore[misc]
