import csv

import numpy as np
import pytest
from toys import shifted_embeddings


@pytest.fixture
def toy(tmp_path):
    """A folder of two domains, a and b, as embeddings of the same 8 classes."""
    (tmp_path / "toy").mkdir()
    for name, (embeddings, labels) in zip("ab", shifted_embeddings(shared=8, gone=0, new=0, per_class=40), strict=True):
        np.savez(tmp_path / "toy" / name, embeddings=embeddings, labels=labels)
    return tmp_path / "toy"


@pytest.fixture
def bench(unida, tmp_path):
    """Run `unida benchmark` with short schedules, on data in the test's folder and into its `out`."""
    return lambda *arguments: unida(
        "benchmark", "--root", tmp_path, "--out", tmp_path / "out", "--set", "steps=10", *arguments
    )


@pytest.fixture
def markdown(tmp_path):
    """Read the results.md that `bench` wrote, without its padding."""
    return lambda: " ".join((tmp_path / "out/results.md").read_text("utf-8").split())


@pytest.fixture
def rows(tmp_path):
    """Read a CSV that `bench` wrote."""
    return lambda name="results.csv": list(csv.DictReader((tmp_path / "out" / name).read_text("utf-8").splitlines()))
