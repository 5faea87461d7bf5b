import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
from toys import assert_same_model, picture, random_weights

from unida import UnidaError
from unida.features import processes
from unida.features.backbone import Backbone
from unida.features.cache import Cache
from unida.features.embed import embed_images
from unida.features.entries import Entries
from unida.features.hardware import Hardware
from unida.features.spec import specify


@pytest.fixture
def embedded(monkeypatch):
    """A function that tells how many images went through a trunk since it was last asked."""
    counts, run = [], Backbone.__call__
    monkeypatch.setattr(Backbone, "__call__", lambda self, views: counts.append(len(views)) or run(self, views))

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


@pytest.mark.parametrize("images", [10, 36])
def test_images_kept_on_the_device_train_the_same_model(images, tiny, folders, monkeypatch):
    reads, get = [], Entries.__getitem__
    monkeypatch.setattr(Entries, "__getitem__", lambda self, key: reads.append(key) or get(self, key))
    plain = tiny("ros", recipe="paper").fit(*folders)
    reads.clear()
    monkeypatch.setattr(Hardware, "room_for_images", lambda _: images * 37 * 37 * 3)
    assert_same_model(tiny("ros", recipe="paper").fit(*folders), plain)
    assert sum(reads.count(key) == 1 for key in set(reads)) >= images
    assert (len(reads) == 36) == (images == 36)


def test_a_damaged_entry_is_recomputed(tiny, folders, embedded):
    before = tiny().fit(*folders)
    with sqlite3.connect(Cache().file) as database:
        database.execute("UPDATE entries SET value = zeroblob(length(value)) WHERE rowid = 12")
    embedded()
    after = tiny().fit(*folders)
    assert embedded() == 1
    np.testing.assert_allclose(after.predictions_.unknown_score, before.predictions_.unknown_score, atol=1e-4)


def test_the_oldest_entries_go_past_the_limit(monkeypatch):
    monkeypatch.setenv("UNIDA_CACHE_GB", "0.001")
    for job in range(10):
        cache = Cache()
        cache.put({bytes([number]): bytes(20_000) for number in range(20 * job, 20 * job + 20)})
    assert 500_000 < cache.size() <= 1_000_000
    assert cache.get(bytes([0])) is None
    assert cache.get(bytes([199])) == bytes(20_000)


def test_a_job_larger_than_the_cache_keeps_its_entries_and_says_so(monkeypatch, caplog):
    monkeypatch.setenv("UNIDA_CACHE_GB", "0.001")
    keys, found = [bytes([number]) for number in range(30)], []
    for cache in (Cache(), Cache()):
        for key in [key for key in keys if key not in cache]:
            cache.put({key: bytes(60_000)})
        found.append([key for key in keys if key in cache])
    assert found[0] == found[1] == keys[: len(found[0])]
    assert 10 < len(found[0]) < 30 and Cache().size() <= 1_000_000
    assert caplog.text.count("Raise UNIDA_CACHE_GB") == 2


def test_clearing_it_leaves_a_running_job_alive(unida):
    job = Cache()
    job.put({b"early": bytes(10**6)})
    assert unida("cache", "--clear")[0] == 0
    assert job.file.stat().st_size < 10**5
    job.put({b"late": b"kept"})
    assert (job.get(b"early"), Cache().get(b"late")) == (None, b"kept")


@pytest.mark.parametrize("damage", [lambda whole: b"not a database" * 99, lambda whole: whole[: len(whole) // 2]])
def test_a_damaged_file_starts_again(damage, tiny, folders, caplog):
    before, file = tiny().fit(*folders), Cache().file
    file.write_bytes(damage(file.read_bytes()))
    assert_same_model(tiny().fit(*folders), before)
    assert "cache was damaged" in caplog.text


def test_a_full_disk_leaves_earlier_entries():
    cache = Cache()
    cache.put({b"old": b"kept"})
    cache._db.execute("PRAGMA max_page_count = 5")
    with pytest.raises(UnidaError, match=r"full.*UNIDA_CACHE"):
        cache.put({b"small": b"lost too", b"large": bytes(10**6)})
    assert (len(Cache()), Cache().get(b"old")) == (1, b"kept")


def test_two_processes_share_it():
    program = """
import sys
from unida.features.cache import Cache
cache = Cache()
for number in range(60):
    cache.put({b"%d" % number: b"both", sys.argv[1].encode() + b"%d" % number: bytes(5000)})
    assert cache.get(b"%d" % number) == b"both"
"""
    processes = [subprocess.Popen([sys.executable, "-c", program, name]) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(Cache()) == 180


@pytest.mark.parametrize(("same_machine", "written"), [(True, False), (False, True)])
def test_under_torchrun_one_process_writes_each_cache(same_machine, written, siglip, pictures, monkeypatch):
    def gathered(own):
        return [own if same_machine or not isinstance(own, tuple) else ("elsewhere", None), own]

    for name, stand_in in {"rank": lambda: 1, "gathered": gathered, "agree": lambda *_: None, "own": list}.items():
        monkeypatch.setattr(processes, name, stand_in)
    monkeypatch.setattr(processes, "merged", lambda results, _: results)
    assert embed_images(pictures, specify(weights=siglip, size=32), Hardware("cpu")).features.all()
    assert bool(len(Cache())) == written


def test_interrupted_embedding_goes_on(tiny, folders, embedded, monkeypatch):
    def put_then_stop(cache, values, put=Cache.put):
        put(cache, values)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Cache, "put", put_then_stop)
        tiny().fit(*folders)
    assert embedded() == 8
    tiny().fit(*folders)
    assert embedded() == 28
