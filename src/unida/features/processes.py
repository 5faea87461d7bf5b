"""Sharing work among the processes that torchrun started, through torch.distributed.

Outside `distributed()` there is one, and torch is not imported. Inside it, every process must make the same calls.
"""

import atexit
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from unida.errors import UnidaError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Not torch's own state: a caller's job may well give each of its processes other images.
_place = ContextVar("rank and count", default=(0, 1))


@contextmanager
def distributed() -> Iterator[None]:
    """Under torchrun, share the work of `fit` and `predict` among its processes."""
    token = _place.set(_join() if "TORCHELASTIC_RUN_ID" in os.environ else (0, 1))
    try:
        yield
    finally:
        _place.reset(token)


def rank() -> int:
    return _place.get()[0]


def count() -> int:
    return _place.get()[1]


def on_this_machine() -> tuple[int, int]:
    """The rank and the count."""
    return (int(os.environ["LOCAL_RANK"]), int(os.environ["LOCAL_WORLD_SIZE"])) if count() > 1 else (0, 1)


def cores() -> int:
    """This process's share of them."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, usable // on_this_machine()[1])


def gathered(own: Item) -> list[Item]:
    """Each process's value, by rank."""
    values: list[Any] = [own] * count()
    if count() > 1:
        from torch.distributed import all_gather_object

        all_gather_object(values, own)
    return values


def agree(value: object, what: str) -> None:
    if any(other != value for other in gathered(value)):
        raise UnidaError(f"The processes differ in their {what}. Give every machine the same.")


def by_first(work: Callable[[], Result]) -> Result:
    """The first process does the work. All get its result, or its refusal."""
    try:
        outcome: Any = None if rank() else work()
    except (UnidaError, OSError) as error:
        outcome = error
    if isinstance(outcome := gathered(outcome)[0], Exception):
        raise outcome
    return outcome


def own(items: Sequence[Item]) -> Sequence[Item]:
    """This process's share: they take the items in turn."""
    return items[rank() :: count()]


def merged(results: Iterator[Result], total: int) -> Iterator[Result]:
    """From the results for `own(items)`, those for all `total` items, in order."""
    for first in range(0, total, count()):
        yield from gathered(next(results) if first + rank() < total else None)[: total - first]  # type: ignore[misc]


def _join() -> tuple[int, int]:
    import torch
    import torch.distributed as dist

    if not dist.is_initialized():
        if (local_rank := int(os.environ["LOCAL_RANK"])) < torch.cuda.device_count():
            torch.cuda.set_device(local_rank)
        dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
        atexit.register(lambda: dist.destroy_process_group() if dist.is_initialized() else None)  # later blocks use it
    return dist.get_rank(), dist.get_world_size()
