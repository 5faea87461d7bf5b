"""Kill `unida adapt` at random moments, repeat the command, and compare the predictions with an unbroken run's.

    python scripts/kills.py KILLS SOURCE TARGET [OPTION OF ADAPT]...

Each trial has an empty cache. Checkpoints come every half second, so that a short run has some to resume from.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = """
import signal
from unida.training import checkpoint
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
checkpoint.SAVE_EVERY = 0.5
print(flush=True)
import unida.__main__
"""


def start(folder, arguments):
    """Returns once torch is imported, so that kills fall in the work."""
    command = [sys.executable, "-c", PROGRAM, "adapt", *arguments, "--out", folder / "run"]
    environment = os.environ | {"UNIDA_CACHE": str(folder / "cache")}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    process.stdout.readline()
    return process


def predictions(folder):
    return (folder / "run/predictions.csv").read_bytes()


def main():
    kills, *arguments = sys.argv[1:]
    chance, same = random.Random(0), 0
    with tempfile.TemporaryDirectory() as scratch:
        unbroken, started = start(Path(scratch), arguments), time.perf_counter()
        if error := unbroken.communicate()[1] * bool(unbroken.returncode):
            sys.exit(error)
        seconds, expected = time.perf_counter() - started, predictions(Path(scratch))
        for trial in range(int(kills)):
            folder, moment = Path(scratch, str(trial)), chance.uniform(0, 0.8 * seconds)
            blow, process = (signal.SIGKILL, signal.SIGINT)[trial % 2], start(folder, arguments)
            time.sleep(moment)
            process.send_signal(blow)
            process.communicate()
            resumed = "Resuming" in start(folder, arguments).communicate()[1]
            same += process.returncode != 0 and predictions(folder) == expected
            print(
                f"{blow.name} at {moment:.1f} s, status {process.returncode}, from a checkpoint: {resumed}", flush=True
            )
    print(f"{same} of {kills} were stopped, and ended with the unbroken run's predictions, byte for byte")
    sys.exit(same != int(kills))


if __name__ == "__main__":
    main()
