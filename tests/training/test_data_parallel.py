"""Two CPU processes on loopback, against one."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from toys import state

from unida import Adapter

PROGRAM = """
import os, pickle, sys
from pathlib import Path
import torch, unida
from unida.features.backbone import Backbone
from unida.training import checkpoint

folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
os.environ["UNIDA_ENGINE"] = "torch"  # whose calls are counted below
adapters, (source, target) = pickle.loads((folder / "job").read_bytes())
seen, run_trunk, found = [], Backbone.run_trunk, {}
Backbone.run_trunk = lambda self, *views: seen.append(len(views[0])) or run_trunk(self, *views)
run = Backbone.__call__
Backbone.__call__ = lambda self, views: seen.append(len(views)) or run(self, views)
checkpoint.SAVE_EVERY = 0

def state(adapter):
    learnt = adapter._model.anchors or adapter._model.network
    return {name: torch.tensor(each) for name, each in learnt.tensors.items()}

def stop(stage, step, predictions):
    if step == 3:
        raise KeyboardInterrupt

with unida.distributed():
    for name, adapter in adapters.items():
        seen.clear()
        os.environ["UNIDA_CACHE"] = str(folder / f"cache-{name}{rank}")  # empty, and as on two machines
        adapter.fit(source, target)
        found[name] = state(adapter), adapter.predictions_, adapter.image_scores_, sum(seen)
    try:
        adapters["dance"].fit(source, target, checkpoint=folder / f"checkpoint{rank}", watch=stop)
    except KeyboardInterrupt:
        steps = []
        adapters["dance"].fit(source, target, checkpoint=folder / f"checkpoint{rank}", watch=lambda *x: steps.append(x))
        found["resumed"] = state(adapters["dance"]), [step for _, step, _ in steps]
    adapter.save(folder / "run")
    found["loaded"] = unida.Adapter.load(folder / "run").predict(source)
    try:
        adapter.predict([source, target][rank])
    except unida.UnidaError as error:
        found["refusal"] = str(error)
found["alone"] = len(adapter.predict(sorted(source.rglob("*.png"))[: rank + 1]))
(folder / f"found{rank}").write_bytes(pickle.dumps(found))
"""


def torchrun(*arguments):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d", "--local-addr=127.0.0.1"]
    command = [sys.executable, *launch, "--rdzv-endpoint=127.0.0.1:0", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def job(weights, folders, tmp_path_factory):
    """The folder, the adapters, and what each of two processes made of them."""
    folder, options = tmp_path_factory.mktemp("job"), {"precision": "float32", "device": "cpu"}
    options |= {"backbone": "test_resnet", "weights": weights["test_resnet"]}
    small = {"size": 64, "batch_size": 7}  # odd, so that the parts differ in size
    adapters = {
        "dance": Adapter("dance", recipe="paper", settings=small | {"steps": 4, "lr": 1e-3}, **options),
        "ros": Adapter("ros", recipe="paper", settings=small | {"epochs1": 1, "epochs2": 1, "lr": 1e-4}, **options),
        "auto": Adapter(settings={"size": 32}, **options),
    }
    (folder / "job").write_bytes(pickle.dumps((adapters, folders)))
    (folder / "program.py").write_text(PROGRAM)
    torchrun(folder / "program.py", folder)
    return folder, adapters, [pickle.loads((folder / f"found{rank}").read_bytes()) for rank in (0, 1)]


@pytest.mark.parametrize("name", ["dance", "ros", "auto"])
def test_two_processes_share_the_work_and_end_as_one_does(name, job, folders):
    _, adapters, (first, second) = job
    alone = adapters[name].fit(*folders)
    torch.testing.assert_close(first[name][::2], second[name][::2], rtol=0, atol=0)
    torch.testing.assert_close(first[name][0], state(alone), rtol=1e-4, atol=1e-5)
    for _, predictions, scores, images in (first[name], second[name]):
        assert predictions.label.tolist() == alone.predictions_.label.tolist()
        # ROS divides by the entropies' range, which is tiny after so few steps and so magnifies rounding.
        torch.testing.assert_close(scores, alone.image_scores_, rtol=0, atol=5e-3)
        assert 0.35 < images / (first[name][3] + second[name][3]) < 0.65
    if name == "auto":
        assert first[name][3] + second[name][3] == 36  # each image once


def test_all_resume_from_the_first_ones_checkpoint(job):
    folder, _, found = job
    assert [file.name for file in folder.glob("checkpoint*")] == ["checkpoint0"]
    for each in found:
        assert each["resumed"][1] == [3, 4]
        torch.testing.assert_close(each["resumed"][0], each["dance"][0], rtol=0, atol=0)


def test_a_saved_run_predicts_as_in_one_process(job, folders):
    folder, _, found = job
    alone = Adapter.load(folder / "run").predict(folders[0])
    for each in found:
        np.testing.assert_allclose(each["loaded"].probabilities, alone.probabilities, atol=1e-5)


def test_processes_must_have_the_same_images_only_while_they_share(job):
    assert all("differ in their images" in each["refusal"] for each in job[2])
    assert [each["alone"] for each in job[2]] == [1, 2]


def test_the_commands_write_and_speak_once(folders, tiny_options, tmp_path, unida, monkeypatch):
    said = torchrun("-m", "unida", "adapt", *folders, "--out", tmp_path / "two", *tiny_options)
    assert said.count("Report:") == 1
    monkeypatch.setenv("UNIDA_CACHE", str(tmp_path / "cache"))
    unida("adapt", *folders, "--out", tmp_path / "one", *tiny_options)
    assert (tmp_path / "two/predictions.csv").read_text() == (tmp_path / "one/predictions.csv").read_text()
    said = torchrun("-m", "unida", "predict", tmp_path / "two", folders[1], "--out", tmp_path / "again.csv")
    assert said.count("Predictions:") == 1
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "one/predictions.csv").read_text()


def test_the_plain_command_works_alone_within_another_job(folders, tiny_options, tmp_path, unida, monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "other", "RANK": "1", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    status, said, _ = unida("adapt", *folders, "--out", tmp_path, *tiny_options)
    assert status == 0 and "Report:" in said
