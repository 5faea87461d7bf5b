"""Progress bars on standard error. Work that ends within a second shows none."""

import os
import sys
from typing import Any

from tqdm.auto import tqdm


def speaks() -> bool:
    """Of torchrun's processes, only the first does."""
    return "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["RANK"] == "0"


def progress(description: str, total: int, unit: str, done: int = 0) -> Any:
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=unit,
        delay=1,
        leave=False,
        disable=not speaks(),
        mininterval=0.2 if sys.stderr.isatty() else 10,  # a log file keeps every refresh
        bar_format="{desc} {percentage:3.0f}%|{bar:20}| {n:,}/{total:,} {unit}, {remaining} left",
    )
