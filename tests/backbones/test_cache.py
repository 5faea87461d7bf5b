import shutil
import sqlite3

import numpy as np
import pytest
from toys import assert_same_model, picture, random_weights

from unida.backbones.backbone import Backbone
from unida.backbones.cache import Cache


@pytest.fixture
def embedded(monkeypatch):
    """A function that tells how many images went through a trunk since it was last asked."""
    counts, run_trunk = [], Backbone.run_trunk
    monkeypatch.setattr(
        Backbone, "run_trunk", lambda self, pixels: counts.append(len(pixels)) or run_trunk(self, pixels)
    )

    def since():
        total = sum(counts)
        counts.clear()
        return total

    return since


@pytest.mark.parametrize("depth", ["none", "last"])
def test_only_new_work_is_done(depth, tiny, folders, embedded, tmp_path):
    source, target = folders[0], shutil.copytree(folders[1], tmp_path / "target")
    cold = tiny(finetune=depth).fit(source, target)
    assert embedded() == 36
    assert_same_model(cold, tiny(finetune=depth).fit(source, target))
    tiny("source-only", finetune=depth).fit(source, target)
    assert embedded() == 0
    picture("red", np.random.default_rng(9)).save(target / "added.png")
    picture("red", np.random.default_rng(8)).save(target / "red" / "red0.png")
    tiny("ros", finetune=depth).fit(source, target)
    assert embedded() == 2 + 3 * 37


def test_nothing_stale_is_used(tiny, folders, embedded, tmp_path):
    other_weights = random_weights("test_resnet", tmp_path, seed=1)
    for change in (
        {},
        {"weights": other_weights},
        {"settings": {"size": 48}},
        {"settings": {"view": "short"}},
        {"precision": "bfloat16"},
    ):
        tiny(**change).fit(*folders)
        assert embedded() == 36


def test_a_damaged_entry_is_recomputed(tiny, folders, embedded):
    before = tiny().fit(*folders)
    with sqlite3.connect(Cache().file) as database:
        database.execute("UPDATE entries SET value = zeroblob(length(value)) WHERE rowid = 3")
    embedded()
    after = tiny().fit(*folders)
    assert embedded() == 1
    np.testing.assert_allclose(after.predictions_.unknown_score, before.predictions_.unknown_score, atol=1e-4)


def test_the_oldest_entries_go_past_the_limit(monkeypatch):
    monkeypatch.setenv("UNIDA_CACHE_GB", "0.001")
    cache = Cache()
    for number in range(200):
        cache.put({bytes([number]): bytes(20_000)})
    assert 500_000 < cache.size() <= 1_000_000
    assert cache.get(bytes([0])) is None
    assert cache.get(bytes([199])) == bytes(20_000)
