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
    note: str = ""


def timed(*command, **environment):
    """Of a Python process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, env=os.environ | environment
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    return Measure(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def called(function, *arguments, **environment):
    """Of a function of workloads.py, which may return its own seconds and a note."""
    Path("arguments.json").write_text(json.dumps(arguments, default=str))
    program = (
        f"import json, pathlib, sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import workloads\n"
        f"result = workloads.{function}(*json.load(open('arguments.json')))\n"
        "pathlib.Path('result.json').write_text(json.dumps(result or {}))"
    )
    return timed("-c", program, **environment)._replace(**json.loads(Path("result.json").read_text()))
