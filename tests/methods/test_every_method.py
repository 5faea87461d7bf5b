import re

import numpy as np
import pytest
from toys import shifted_embeddings, state

from unida import Adapter, UnidaError, evaluate
from unida.methods import METHODS, find_method

RECIPES = [(method, recipe) for method in METHODS for recipe in find_method(method).recipes]


def assert_reloads(adapter, target, folder):
    adapter.save(folder)
    ours, again = adapter.predictions_, Adapter.load(folder, precision="float32").predict(target)
    assert len(ours) == 18
    assert (
        (ours.unknown_score >= 0) & (ours.unknown_score <= 1) & (ours.confidence >= 0) & (ours.confidence <= 1)
    ).all()
    assert list(again.label) == list(ours.label)
    np.testing.assert_allclose(again.unknown_score, ours.unknown_score, atol=1e-4)


@pytest.mark.parametrize("backbone", ["test_resnet", "test_vit"])
@pytest.mark.parametrize("depth", ["none", "last", "all"])
@pytest.mark.parametrize("method", METHODS)
def test_trains_at_every_depth(method, depth, backbone, tiny, folders, tmp_path):
    adapter, other = (tiny(method, backbone, finetune=depth, seed=seed).fit(*folders) for seed in (0, 1))
    tail = [name for name in state(adapter) if name.startswith("encoder.tail") and name.endswith("weight")]
    assert any(not state(adapter)[name].equal(state(other)[name]) for name in tail)
    assert bool(adapter.record_["curves"]) == ((method, depth) != ("auto", "none"))
    assert_reloads(adapter, folders[1], tmp_path / "run")


@pytest.mark.parametrize(("method", "recipe"), RECIPES)
def test_every_recipe_trains(method, recipe, tiny, folders, tmp_path):
    assert_reloads(tiny(method, recipe=recipe).fit(*folders), folders[1], tmp_path / "run")


@pytest.mark.parametrize("method", ["source-only", "dance"])
def test_defaults_solve_an_easy_shift(method):
    # In few dimensions, new classes resemble old ones by chance, and DANCE draws them in.
    source, (target, truth) = shifted_embeddings(dim=256)
    metrics = evaluate(Adapter(method).fit(source, target).predictions_, truth).metrics
    assert min(metrics["os_star"], metrics["unk"], metrics["auroc"]) > 0.95


def test_ros_says_that_it_needs_pixels():
    source, (target, _) = shifted_embeddings()
    with pytest.raises(UnidaError, match="needs pixels"):
        Adapter("ros").fit(source, target)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "dancer"}, "no method 'dancer'. Choose from: .*dance"),
        ({"recipe": "book"}, "no recipe 'book'. Choose from: quick, paper"),
        ({"settings": {"rate": 1}}, "no setting 'rate'. Choose from: .*temperature"),
        ({"settings": {"steps": "many"}}, "steps cannot be 'many'"),
        ({"settings": {"lr": "nan"}}, "lr cannot be 'nan'"),
        ({"finetune": "some"}, "'none', 'last' or 'all'"),
        ({"strictness": 2}, "from 0"),
        ({"seed": -1}, "seed"),
        ({"device": "tpu"}, "no device 'tpu'"),
        ({"precision": "int8"}, "float32 or bfloat16"),
    ],
)
def test_mistakes_name_the_choices(options, message):
    with pytest.raises(UnidaError, match=message):
        Adapter(**{"method": "dance"} | options)


def test_settings_are_typed_from_text():
    settings = Adapter("dance", settings={"steps": "7", "live": "true", "margin": "0.25"}).plan().settings
    assert (settings.steps, settings.live, settings.margin) == (7, True, 0.25)


@pytest.mark.parametrize(
    "variant",
    [
        *(f"dance {each}" for each in ("clustering=0", "separation=0", "memory=false", "jigsaw=true")),
        *(f"ros task1={each}" for each in ("4-class-rotation", "translation", "rotation+translation")),
        *(f"ros {each}" for each in ("anchor1=false", "centre1=0", "score=rotation", "score=entropy", "restart=true")),
        *(f"ros {each}" for each in ("task2=jigsaw", "task2=rotation+jigsaw", "entropy2=0", "centre2=0.1")),
    ],
)
def test_each_variant_changes_what_is_learnt(variant, tiny, folders):
    method, name, value = re.split("[ =]", variant)
    plain, changed = (tiny(method, settings=each).fit(*folders) for each in ({}, {name: value}))
    if name == "score":  # the larger of the two is the plain score
        assert (changed.image_scores_["stage I"] >= plain.image_scores_["stage I"]).all()
    else:
        assert (plain.predictions_.unknown_score != changed.predictions_.unknown_score).any()


def test_rejection_can_be_switched_off():
    source, (target, _) = shifted_embeddings()
    on, off = (Adapter("dance", settings={"steps": 30, "reject": each}).fit(source, target) for each in (True, False))
    assert "unknown" in on.predictions_.label
    assert list(off.predictions_.label) == list(on.predictions_.closest_class)
