"""Input past a limit is refused, in a process that could not hold it."""

import struct
import subprocess
import sys
import zlib

import pytest
from PIL import Image

pytest.importorskip("resource")

CAPPED = """
import resource, sys
from pathlib import Path
from unida.data.classes import ordered_classes
from unida.data.images import decode
from unida.data.tables import read_table
resource.setrlimit(resource.RLIMIT_DATA, (600_000_000, resource.RLIM_INFINITY))
file = Path(sys.argv[1])
"""


def last_error(statement, file):
    done = subprocess.run([sys.executable, "-c", CAPPED + statement, file], capture_output=True, text=True)
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize("side", [17_000, 100_000])
def test_pixels(side, tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "a.png")
    small = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    (tmp_path / "a.png").write_bytes(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
    assert "more than 250,000,000 pixels" in last_error("decode(file, 224)", tmp_path / "a.png")


def test_line_length(tmp_path):
    (tmp_path / "list").write_text("a.jpg 0\n" + "a.jpg 0 " * 5_000_000)
    assert "line 2: longer than 100,000 characters" in last_error("read_table(file)", tmp_path / "list")


def test_table_size(tmp_path):
    with (tmp_path / "list").open("wb") as file:
        file.truncate(10**10)  # sparse
    assert "over the 300 MB" in last_error("read_table(file)", tmp_path / "list")


def test_classes(tmp_path):
    assert "the limit is 10,000" in last_error("ordered_classes(map(str, range(10**6)))", tmp_path)
