"""Time and peak memory of work done in a process of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    score: float | None = None


def timed(*command):
    """Of a Python process. One that times a part of itself ends its output with [seconds] or [seconds, score]."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True)
    last = process.stdout.read().rpartition("\n")[2]
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    seconds, *score = json.loads(last or "[]") or [time.perf_counter() - started]
    return Measure(seconds, usage.ru_maxrss / 1000, *score)


def called(module, function, *arguments):
    """Of a function in this folder, which returns its own seconds, those and a score, or nothing."""
    Path("arguments.json").write_text(json.dumps(arguments, default=str))
    program = (
        f"import json, sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import {module}\n"
        f"result = {module}.{function}(*json.load(open('arguments.json')))\n"
        "print('\\n' + json.dumps([result] if isinstance(result, float) else result or []), end='')"
    )
    return timed("-c", program)
