"""The shipped rule, on generated embeddings whose right answers are plain."""

import numpy as np
import pytest
from toys import shifted_embeddings

from unida import Adapter, UnidaError, auto
from unida.auto import anchors
from unida.auto.rule import SHIPPED
from unida.model.arrays import unit


def task(**shape):
    """Source, its labels, target, and the truth with -1 for unknown; both domains shuffled."""
    (source, names), (target, truth) = shifted_embeddings(**shape)
    labels, truth = (np.array([int(name.split()[1]) for name in each]) for each in (names, truth))
    first, second = (np.random.default_rng(0).permutation(len(each)) for each in (source, target))
    return source[first], labels[first], target[second], np.where(truth > labels.max(), -1, truth)[second]


def fit(source, labels, target, **options):
    return auto.fit(source, labels, target, **{"classes": labels.max(initial=0) + 1} | options)


def given(fitted, features):
    scores = fitted.classifier.scores(features)
    return np.where(scores.unknown_score > 0.5, -1, scores.probabilities[:, :-1].argmax(1))


@pytest.mark.parametrize(("gone", "new"), [(0, 0), (3, 0), (0, 3), (3, 3)])
@pytest.mark.parametrize("dim", [24, 300])
def test_one_setting_suits_every_shift(gone, new, dim):
    *domains, truth = task(gone=gone, new=new, dim=dim)
    fitted = fit(*domains)
    assert (given(fitted, domains[2]) == truth).mean() > 0.95
    assert fitted.unknown_share.value == pytest.approx((truth < 0).mean(), abs=0.12)
    assert fitted.expected_accuracy.low > 0.6 and not fitted.far_apart


@pytest.mark.parametrize("size", [1, 3, 10])
def test_tiny_targets_keep_known_images_and_reject_new_ones(size):
    source, labels, target, truth = task()
    parts = [slice(start, start + size) for start in range(0, 40, size)]
    right = np.concatenate([given(fit(source, labels, target[rows]), target[rows]) == truth[rows] for rows in parts])
    known = truth[: len(right)] >= 0
    # One image cannot tell a shift from a new class.
    assert right[known].mean() > 0.85 and right[~known].mean() > (0.7 if size > 1 else 0.4)


def test_copies_count_once():
    source, labels, target, truth = task()
    frames = target[truth < 0][:1] + 0.02 * np.random.default_rng(0).standard_normal((200, 48), np.float32)
    plain, crowded = fit(source, labels, target), fit(source, labels, np.concatenate([target, frames]))
    np.testing.assert_allclose(*(each.classifier.scores(target).probabilities for each in (plain, crowded)), atol=1e-3)
    assert crowded.unknown_share.value > plain.unknown_share.value + 0.2


def test_source_images_in_the_target_do_not_cost_the_rest():
    source, labels, target, truth = task()
    fitted = fit(source, labels, np.concatenate([target, source]))
    assert (given(fitted, target) == truth).mean() > 0.95
    assert (given(fitted, source) == labels).mean() > 0.95


def test_mislabelled_and_repeated_source_images_are_listed():
    source, labels, target, truth = task()
    wrong = np.where(np.arange(len(labels)) % 5, labels, (labels + 1) % 8)
    source[7] = source[3]
    wrong[7] = labels[7] = labels[3]
    fitted = fit(source, wrong, target)
    assert fitted.suspects == {row: labels[row] for row in range(0, len(labels), 5)}
    assert fitted.duplicates == [[3, 7]]
    assert fitted.source_accuracy == pytest.approx(0.8)
    assert (given(fitted, target) == truth).mean() > 0.95


def test_no_source_accuracy_from_too_few_images():
    source, labels, target, _ = task(per_class=3)
    assert fit(source, labels, target).source_accuracy is None


def test_unrelated_domains_are_not_answered_surely():
    source, labels, _, _ = task()
    target = task(seed=1)[2]
    scores = fit(source, labels, target).classifier.scores(target)
    assert scores.probabilities[:, :-1].max() < 0.9


def test_a_distant_domain_that_leans_towards_one_class_is_not_all_given_to_it():
    source, labels, target, truth = task(gone=0, new=0, dim=300)
    style = 4 * np.random.default_rng(1).standard_normal(300, np.float32)
    target += style + 3 * (source[labels == 0].mean(0) - source.mean(0))
    assert (given(fit(source + 3, labels, target + 3), target + 3) == truth).mean() > 0.9


def test_many_rejections_across_a_wide_gap_ask_for_labels():
    source, labels, target, _ = task(shared=4, gone=0, new=6, dim=300)
    style = 3 * np.random.default_rng(1).standard_normal(300, np.float32)
    near, far = (fit(source + 3, labels, target + 3 + each).far_apart for each in (0, style))
    assert far and not near


def test_unknown_classes_are_the_groups():
    (source, names), (target, truth) = shifted_embeddings()
    new, labels = ~np.isin(truth, names), np.unique(names, return_inverse=True)[1]
    groups = fit(source, labels, target).classifier.scores(target[new]).group
    assert groups.min() == 0
    assert len(set(zip(groups, truth[new], strict=True))) == len(set(groups)) == len(set(truth[new]))


def test_classes_that_come_after_fitting_are_named_or_rejected_and_are_drift():
    source, labels, target, truth = task(per_class=50)
    late = np.isin(truth, (0, -1))
    first, second = target[~late][::2], target[~late][1::2]
    fitted = fit(source, labels, first)
    assert (given(fitted, target[truth == 0]) == 0).mean() > 0.9
    assert (given(fitted, target[truth < 0]) == -1).mean() > 0.8
    assert fitted.classifier.drift(second) < 0.15 and fitted.classifier.drift(target[late]) > 0.8


def test_a_large_target_gives_a_bounded_model(monkeypatch):
    monkeypatch.setattr(anchors, "MOST_ANCHORS", 40)
    source, labels, target, truth = task(per_class=60)
    fitted = fit(source, labels, target, settings=auto.AutoSettings(sample=200))
    assert len(fitted.classifier.tensors["anchors"]) <= 40
    assert (given(fitted, target) == truth).mean() > 0.95


def test_noisy_images_beyond_the_sample_keep_their_class(monkeypatch):
    monkeypatch.setattr(anchors, "MOST_ANCHORS", 150)
    random = np.random.default_rng(0)
    centres, labels, truth = random.normal(size=(60, 512)), np.arange(1_000) % 50, random.integers(10, 60, size=2_000)
    source, target = (
        (centres[each] + random.normal(size=(len(each), 512)) * random.uniform(0.5, 3.5, (len(each), 1))).astype("f")
        for each in (labels, truth)
    )
    fitted = fit(source, labels, target, settings=auto.AutoSettings(sample=1_000))
    assert (given(fitted, target) == np.where(truth < 50, truth, -1))[1_000:].mean() > 0.93
    # An anchor of a known class must not raise the odds of unknown for the poorer matches around it.
    assert np.median(fitted.classifier.tensors["factors"][:, -1]) < 2


def test_scale_and_company_do_not_change_an_answer():
    source, labels, target, _ = task()
    scores = fit(source, labels, target).classifier.scores(target)
    scaled = fit(1000 * source, labels, target / 1000).classifier.scores(target[5:6])
    np.testing.assert_allclose(scaled.probabilities, scores.probabilities[5:6], atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize("dim", [1, 5])
def test_embeddings_that_say_nothing_give_probabilities(value, dim):
    features = np.full((12, dim), value, np.float32)
    probabilities = fit(features, np.arange(12) % 2, features).classifier.scores(features).probabilities
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-5)
    assert probabilities[:, :-1].max() < 0.9


def test_a_file_that_is_no_rule_is_refused(tmp_path):
    (tmp_path / "rule").write_text("text")
    source, labels, target, _ = task()
    with pytest.raises(UnidaError, match="is not a rule"):
        Adapter(settings={"rule": str(tmp_path / "rule")}).fit((source, labels), target)


def test_a_rule_of_the_users_own_is_deployed_without_its_path(tmp_path):
    (rule := tmp_path / "mine.safetensors").write_bytes(SHIPPED.read_bytes())
    source, labels, target, _ = task()
    Adapter(settings={"rule": str(rule)}).fit((source, labels), target[:100]).save(tmp_path / "run")
    assert tmp_path.name not in (tmp_path / "run/model.json").read_text()
    loaded = Adapter.load(tmp_path / "run")
    loaded.update(target=target[100:])
    assert len(loaded.predictions_) == len(target)


def test_names_alone_label_a_target_and_names_that_say_nothing_change_nothing():
    source, labels, target, truth = task(dim=300)
    names = unit(np.stack([source[labels == each].mean(0) for each in range(8)]))
    texts = unit(names + unit(np.random.default_rng(0).standard_normal(names.shape, np.float32)) * 4 + 0.1)
    alone = fit(source[:0], labels[:0], target, classes=8, names=texts)
    assert (given(alone, target) == truth)[truth >= 0].mean() > 0.9
    alike, plain = fit(source, labels, target, names=unit(np.ones_like(names))), fit(source, labels, target)
    np.testing.assert_allclose(*(each.classifier.scores(target).probabilities for each in (alike, plain)), atol=1e-4)
