"""unida's side of the comparisons that are not a whole command. Each function returns its seconds."""

import time
from pathlib import Path

import torch

from unida import Adapter
from unida.data.views import Framing
from unida.methods.ros import Ros
from unida.training.checkpoint import Checkpoint

LISTS = "source.txt", "target.txt"


class Timed(Exception):
    """Ends a fit early, with the seconds."""


def now():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def until_timed(adapter):
    try:
        adapter.fit(*LISTS)
    except Timed as timed:
        return timed.args[0]


def training_step(method, settings, steps, options):
    """A step of a paper recipe's first stage, after as many to warm up."""
    marks = []

    def clock(_checkpoint, position, _optimiser):
        if position.step % steps == 0:
            marks.append(now())
        if len(marks) == 2:
            raise Timed((marks[1] - marks[0]) / steps)

    Checkpoint.save_if_due = clock
    return until_timed(Adapter(method, recipe="paper", settings=settings, **options))


def ros_scoring(options):
    """ROS's normality score of the target, after a stage I of one step."""
    score = Ros.score

    def clocked(*arguments):
        started = now()
        score(*arguments)
        raise Timed(now() - started)

    Ros.score, Ros._steps = clocked, lambda *_: 1
    return until_timed(Adapter("ros", recipe="paper", **options))


def fit(options):
    started = now()
    Adapter(**options).fit(*LISTS).save("run", overwrite=True)
    return now() - started


def predict(images, options):
    started = now()
    Adapter.load("run", **options).predict(images)
    return now() - started


def decode(files):
    started = now()
    for file in files:
        Framing("whole", 224).load(Path(file))
    return now() - started
