"""Nothing is lost when saving fails midway."""

import errno
import os
from itertools import count
from pathlib import Path

import pytest
from toys import shifted_embeddings

from unida import Adapter, UnidaError


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize(("owner", "operation"), [(os, "fsync"), (Path, "replace"), (Path, "rename")])
def test_a_failure_at_any_write_leaves_one_whole_run(owner, operation, tmp_path, monkeypatch):
    source, (target, _) = shifted_embeddings(per_class=4)
    old, new = (Adapter("dance", settings={"steps": 2}, seed=seed).fit(source, target) for seed in (0, 1))
    old.save(tmp_path / "old")
    new.save(tmp_path / "new")
    wholes, real = [contents(tmp_path / name) for name in ("old", "new")], getattr(owner, operation)
    for failing in count():
        calls = count()

        def full_disk(*arguments, failing=failing, calls=calls):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        old.save(tmp_path / "run", overwrite=True)
        with monkeypatch.context() as patch:
            patch.setattr(owner, operation, full_disk)
            try:
                new.save(tmp_path / "run", overwrite=True)
                break
            except OSError:
                pass
        Adapter.load(tmp_path / "run")
        assert contents(tmp_path / "run") in wholes
    assert failing > 0
    assert contents(tmp_path / "run") == wholes[1]
    assert not (tmp_path / "run/.unfinished").exists()


def test_an_unfinished_run_says_so(tmp_path):
    (tmp_path / ".unfinished").mkdir()
    with pytest.raises(UnidaError, match="Repeat its command"):
        Adapter.load(tmp_path)


def test_the_models_two_files_are_enough(tmp_path):
    source, (target, _) = shifted_embeddings(per_class=4)
    adapter = Adapter("dance", settings={"steps": 2}).fit(source, target)
    adapter.save(tmp_path)
    for file in tmp_path.iterdir():
        if file.stem != "model":
            file.unlink()
    assert list(Adapter.load(tmp_path).predict(target).label) == list(adapter.predictions_.label)


@pytest.mark.parametrize("description", ["", "[1]", '{"format": 1}', '{"format": 1, "tensors_sha256": 5}'])
def test_a_damaged_description_is_refused(description, tmp_path):
    (tmp_path / "model.json").write_text(description)
    with pytest.raises(UnidaError, match="damaged"):
        Adapter.load(tmp_path)


def test_a_class_list_that_does_not_fit_the_model_is_refused(tmp_path):
    source, (target, _) = shifted_embeddings(per_class=4)
    Adapter().fit(source, target).save(tmp_path)
    (tmp_path / "model.json").write_text((tmp_path / "model.json").read_text().replace('"class 0",', ""))
    with pytest.raises(UnidaError, match="damaged"):
        Adapter.load(tmp_path)


def test_two_runs_are_never_mixed(tmp_path):
    source, (target, _) = shifted_embeddings(per_class=4)
    Adapter().fit(source, target).save(tmp_path / "a")
    loaded, other = Adapter.load(tmp_path / "a"), Adapter().fit(source, target[:9])
    other.save(tmp_path / "b")
    (tmp_path / "a/predictions.csv").unlink()
    loaded.save(tmp_path / "b", overwrite=True)
    assert contents(tmp_path / "b") == contents(tmp_path / "a")
    other.save(tmp_path / "a", overwrite=True)
    with pytest.raises(UnidaError, match="replaced since"):
        loaded.save(tmp_path / "c")
