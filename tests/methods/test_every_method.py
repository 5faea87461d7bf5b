import math
import re

import numpy as np
import pytest
import safetensors.torch
from toys import shifted_embeddings, state

from unida import Adapter, UnidaError, evaluate
from unida.methods import METHODS, find_method

PAPERS = [method for method in METHODS if method != "auto"]
RECIPES = [(method, recipe) for method in PAPERS for recipe in find_method(method).recipes]
# A depth works alike under every method, so only two meet every backbone at every depth.
DEPTHS = [(method, *each) for method in PAPERS for each in (("none", "resnet"), ("last", "vit"))]
DEPTHS += [("dance", "none", "vit"), ("ros", "last", "resnet"), ("dance", "all", "resnet"), ("ros", "all", "vit")]


def long_enough(method):
    """To learn the toy colours."""
    return {"epochs1": 3, "epochs2": 5} if method == "ros" else {"steps": 20}


def assert_knows_the_colours(adapter):
    predictions = adapter.predictions_
    for colour in ("green", "red"):
        assert (
            list(predictions.closest_class[[f"/{colour}/" in f"/{path}" for path in predictions.path]]) == [colour] * 6
        )


def assert_reloads(adapter, target, folder):
    adapter.save(folder)
    ours, again = adapter.predictions_, Adapter.load(folder, precision="float32").predict(target)
    assert len(ours) == 18
    assert (
        (ours.unknown_score >= 0) & (ours.unknown_score <= 1) & (ours.confidence >= 0) & (ours.confidence <= 1)
    ).all()
    assert list(again.label) == list(ours.label)
    np.testing.assert_allclose(again.unknown_score, ours.unknown_score, atol=1e-4)


@pytest.mark.parametrize(("method", "depth", "backbone"), DEPTHS)
def test_learns_at_every_depth(method, depth, backbone, tiny, weights, folders, tmp_path):
    adapter = tiny(method, f"test_{backbone}", long_enough(method), finetune=depth).fit(*folders)
    assert_knows_the_colours(adapter)
    tail = {name: each for name, each in state(adapter).items() if name.startswith("encoder.tail") and each.ndim > 1}
    pretrained = safetensors.torch.load_file(weights[f"test_{backbone}"]).values()
    assert tail and all(each.any() and not any(map(each.equal, pretrained)) for each in tail.values())  # all have moved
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
        ({"device": "tpu"}, "no usable device 'tpu'"),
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
    ("variant", "term", "start"),
    [
        ("dance clustering=0", "clustering", 0),
        ("dance separation=0", "separation", 0),
        # An untrained head that chooses among n has a cross-entropy of about ln n; the weight comes before it.
        ("dance jigsaw=true", "jigsaw", 0.05 * math.log(31)),
        ("ros task1=rotation", "Stage I rotation", 3 * math.log(3 * 4)),
        ("ros task1=4-class-rotation", "Stage I rotation", 3 * math.log(4)),
        ("ros task1=translation", "Stage I rotation", 3 * math.log(3 * 9)),
        ("ros task1=rotation+translation", "Stage I rotation", 3 * math.log(3 * 36)),
        ("ros centre1=0", "Stage I centre", 0),
        ("ros task2=jigsaw", "Stage II jigsaw", 3 * math.log(31)),
        ("ros task2=rotation+jigsaw", "Stage II rotation", 3 * math.log(4)),
        ("ros entropy2=0", "Stage II entropy", 0),
        # Centres start as standard normals in 256 dimensions, and the rectified hidden layer adds up to half as much.
        ("ros centre2=0.1", "Stage II rotation", 3 * math.log(4) + 0.1 * 256 * 1.25),
    ],
)
def test_each_variant_has_its_loss_and_still_learns(variant, term, start, tiny, folders):
    method, name, value = re.split("[ =]", variant)
    adapter = tiny(method, settings=long_enough(method) | {name: value}).fit(*folders)
    stage, _, term = term.rpartition(" ")
    assert adapter.record_["curves"][stage or "Training"][term][0] == pytest.approx(start, rel=0.14)
    assert_knows_the_colours(adapter)


def test_ros_takes_the_larger_of_its_two_scores(tiny, folders):
    both, *each = (
        1 - tiny("ros", settings={"score": score}).fit(*folders).image_scores_["stage I"]
        for score in ("both", "rotation", "entropy")
    )
    assert not np.allclose(*each)
    np.testing.assert_array_equal(both, np.maximum(*each))


def test_rejection_can_be_switched_off():
    source, (target, _) = shifted_embeddings()
    on, off = (Adapter("dance", settings={"steps": 30, "reject": each}).fit(source, target) for each in (True, False))
    assert "unknown" in on.predictions_.label
    assert list(off.predictions_.label) == list(on.predictions_.closest_class)
