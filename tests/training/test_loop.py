import numpy as np
import pytest
import torch
from toys import assert_same_model, shifted_embeddings, state

from unida import Adapter, UnidaError
from unida.methods import METHODS
from unida.methods.stages import Draw, Images
from unida.training import checkpoint, loop
from unida.training.encoder import Encoder
from unida.training.sampling import Sampler


def interrupted(adapter, folders, file, saves, monkeypatch):
    """Fit, saving at every chance, and stop after that many saves. Returns whether it was stopped."""
    write, written = checkpoint.write_bytes, []

    def write_then_stop(*arguments):
        written.append(write(*arguments))
        if len(written) == saves:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "SAVE_EVERY", 0)
        patch.setattr(checkpoint, "write_bytes", write_then_stop)
        try:
            adapter.fit(*folders, checkpoint=file)
        except KeyboardInterrupt:
            return True
    return False


@pytest.mark.parametrize(
    ("method", "recipe"), [*((method, None) for method in METHODS), ("dance", "paper"), ("ros", "paper")]
)
def test_a_run_stopped_at_every_step_ends_like_an_unbroken_one(method, recipe, tiny, folders, tmp_path, monkeypatch):
    options = {"recipe": recipe, "finetune": "last" if method == "auto" else None}  # or auto takes no steps
    resumed, stops = tiny(method, **options), 0
    while stops < 100 and interrupted(resumed, folders, tmp_path / "checkpoint", 1, monkeypatch):
        stops += 1
    assert 0 < stops < 100
    unbroken = tiny(method, **options).fit(*folders)
    assert_same_model(resumed, unbroken)
    assert resumed.record_["curves"] == unbroken.record_["curves"]
    assert resumed.record_["findings"] == unbroken.record_["findings"]


def test_another_runs_checkpoint_is_passed_over(tiny, folders, tmp_path, monkeypatch, caplog):
    assert interrupted(tiny(seed=1), folders, tmp_path / "checkpoint", 2, monkeypatch)
    assert_same_model(tiny().fit(*folders, checkpoint=tmp_path / "checkpoint"), tiny().fit(*folders))
    assert "other data or settings" in caplog.text


def test_paper_recipes_move_frozen_batch_norm_but_not_frozen_weights(tiny, folders):
    first, second = (state(tiny("ros", recipe="paper", seed=seed).fit(*folders)) for seed in (0, 1))
    assert not first["encoder.live.0.running_mean"].equal(second["encoder.live.0.running_mean"])
    assert first["encoder.live.0.weight"].equal(second["encoder.live.0.weight"])


def test_skipping_passes_that_batch_norm_forgets_changes_nothing(tiny, folders, monkeypatch):
    passes, forward = [], Encoder.forward
    monkeypatch.setattr(Encoder, "forward", lambda self, outputs: passes.append(1) or forward(self, outputs))
    ros = tiny("ros", recipe="paper", settings={"epochs1": 35, "epochs2": 35})
    quick, made = state(ros.fit(*folders)), len(passes)
    monkeypatch.setattr(loop, "REMEMBERED_STEPS", 10**9)
    plain = state(ros.fit(*folders))
    assert len(passes) >= 2 * made + 20
    learnt = [name for name in plain if "num_batches" not in name]
    torch.testing.assert_close([quick[name] for name in learnt], [plain[name] for name in learnt])


def test_source_only_never_sees_the_target(tiny, folders):
    source, target = folders
    assert_same_model(*(tiny("source-only", recipe="paper").fit(source, each) for each in (target, target / "red")))


def test_a_diverging_loss_is_refused():
    source, (target, _) = shifted_embeddings()
    with pytest.raises(UnidaError, match="diverged"):
        Adapter("dance", settings={"lr": 1e30, "steps": 20}).fit(source, target)


def test_fitting_leaves_the_callers_random_state(tiny, folders):
    before = torch.get_rng_state()
    tiny().fit(*folders)
    assert torch.get_rng_state().equal(before)


def sampler(labels, batch_size, **options):
    return Sampler(Draw(Images(torch.arange(len(labels)), torch.tensor(labels)), **options), batch_size, (0, 0, 0))


def test_shuffled_passes_repeat_no_image():
    shuffled = sampler([0] * 10, 3)
    passes = [np.concatenate([shuffled.positions(step) for step in steps]).tolist() for steps in ([0, 1, 2], [3, 4, 5])]
    assert [len(set(each)) for each in passes] == [9, 9]
    assert passes[0] != passes[1]
    assert sampler([0] * 10, 3).positions(4).tolist() == passes[1][3:6]


def test_balanced_draws_are_even_over_classes():
    labels = np.array([2] * 95 + [0] * 5)
    drawn = np.concatenate([sampler(labels, 36, balanced=True).positions(step) for step in range(100)])
    assert np.mean(labels[drawn] == 0) == pytest.approx(0.5, abs=0.03)
    assert len(set(drawn)) == 100


def test_a_damaged_checkpoint_is_not_resumed(tiny, folders, tmp_path, monkeypatch):
    file = tmp_path / "checkpoint"
    assert interrupted(tiny(), folders, file, 2, monkeypatch)
    file.write_bytes(file.read_bytes()[:-400] + bytes(400))
    assert_same_model(tiny().fit(*folders, checkpoint=file), tiny().fit(*folders))
    file.write_text("my notes")
    with pytest.raises(UnidaError, match="not a checkpoint"):
        tiny().fit(*folders, checkpoint=file)
