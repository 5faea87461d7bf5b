import numpy as np
import pytest
from toys import shifted_embeddings

from unida import auto
from unida.auto import labels, learner
from unida.auto.space import inverse_factor


@pytest.fixture(scope="module")
def task():
    """A classifier of classes 0 to 7, and a target with 0 to 5 and the new classes 8 to 10."""
    (source, names), (target, truth) = shifted_embeddings()
    numbers, truth = (np.array([int(name.split()[1]) for name in each]) for each in (names, truth))
    return auto.fit(source, numbers, target, classes=8).classifier, target, truth


def given(model):
    closest, _, score = model.answers()
    return np.where(score > 0.5, -1, closest)


def test_a_new_name_takes_its_look_alikes_and_no_others(task):
    classifier, target, truth = task
    model, row = auto.Learner(classifier, target), np.flatnonzero(truth == 9)[:1]
    before = given(model)
    model.learn(target[row], np.array([8]), 9)
    assert (given(model)[truth == 9] == 8).mean() > 0.9
    assert (given(model) == before)[truth != 9].all()


def test_a_label_holds_against_all_evidence_and_is_listed(task):
    classifier, target, truth = task
    rows, model = np.flatnonzero(truth == 0)[:4], auto.Learner(classifier, target)
    model.learn(target[rows], np.array([0, 0, 3, 0]), 8)
    assert given(model)[rows].tolist() == [0, 0, 3, 0]
    assert (given(model)[truth == 0] == 0).mean() > 0.85
    assert model.contradictions().tolist() == [2]


def test_any_history_of_labels_gives_the_saved_models_answers(task, monkeypatch):
    monkeypatch.setattr(learner, "STEP", 8)
    monkeypatch.setattr(labels, "MOST_ALIKE", 2)
    classifier, target, truth = task
    random, model, history = np.random.default_rng(0), auto.Learner(classifier, target), []
    for _ in range(30):
        history = history[: random.choice([len(history), random.integers(len(history) + 1)], p=[0.7, 0.3])]
        rows = np.setdiff1d(random.integers(len(target), size=random.integers(12)), [row for row, _ in history])
        history += [(row, truth[row] if random.random() < 0.8 else random.integers(-1, 11)) for row in rows]
        rows, names = np.array(history, int).reshape(-1, 2).T
        model.learn(target[rows], names, classes := max([7, *names]) + 1)
        if random.random() < 0.7:
            fresh = auto.Learner(model.classifier, target)
            fresh.learn(target[rows], names, classes)
            scores = fresh.classifier.scores(target)
            _, probability, score = model.answers()
            np.testing.assert_allclose(probability, scores.probabilities[:, :-1].max(1), atol=2e-3)
            np.testing.assert_allclose(score, scores.unknown_score, atol=2e-3)


def test_suggestions_are_varied_and_never_repeat_a_label(task):
    classifier, target, truth = task
    model = auto.Learner(classifier, target)
    first = model.suggest(9)
    assert len(set(truth[first])) >= 7
    model.learn(target[first], truth[first], 11)
    assert sorted(model.suggest(1_000, exclude=[0])) == sorted(set(range(1, len(target))) - set(first))
    model.learn(target, truth, 11)
    assert len(model.suggest(5)) == 0
    assert model.expected_accuracy().value == pytest.approx(1)


def test_the_inverse_factor_is_numpys():
    points = np.random.default_rng(0).normal(size=(300, 150))
    np.testing.assert_allclose(
        inverse_factor(points.T @ points), np.linalg.inv(np.linalg.cholesky(points.T @ points)), atol=1e-10
    )
