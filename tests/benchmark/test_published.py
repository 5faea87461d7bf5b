import numpy as np
import pytest

from unida.benchmark.catalogue import CATALOGUE
from unida.benchmark.configurations import Configuration
from unida.benchmark.published import published_rows
from unida.benchmark.tables import by_task, summary
from unida.benchmark.tasks import Side, Task
from unida.benchmark.trials import Trial

ROWS = [(heading, row) for heading, rows in published_rows().items() for row in rows]
PAIRS = CATALOGUE["office-31"].pairs


def trials(method, split="open-partial", pairs=PAIRS, official=True):
    metric = CATALOGUE["office-31"].metrics[split]
    sides = [[Side.whole(domain, np.ones((1, 1)), np.ones(1)) for domain in pair] for pair in pairs]
    tasks = [Task("office-31", split, *each, metric, official) for each in sides]
    return [Trial(task, Configuration.parse(method), 0, None, {metric: 0.9, "seconds": 1}) for task in tasks]


def published(method, **options):
    runs = trials(method, **options)
    return [cell.published for cell in by_task(runs, runs[0].metric, False).rows[0][1][:-2]]


def test_rows_cover_their_pairs_and_agree_with_their_printed_means():
    for (dataset, split, _), row in ROWS:
        assert split in CATALOGUE[dataset].splits and len(row.figures) == len(CATALOGUE[dataset].pairs)
        if row.mean and all(row.figures.values()):
            *figures, mean = (float(each.split()[0]) for each in (*row.figures.values(), row.mean))
            assert np.mean(figures) == pytest.approx(mean, abs=0.11), (dataset, split, row.name)


def test_every_recipe_exists_and_has_one_row_in_a_table():
    recipes = [(heading, row.run.recipe) for heading, row in ROWS if row.run]
    assert len(set(recipes)) == len(recipes) > 100


def test_figures_stand_beside_their_own_pair():
    assert published("dance recipe=paper") == [
        *("92.8 ± 0.2", "97.8 ± 0.6", "97.7 ± 0.5", "91.6 ± 1.9", "92.2 ± 0.1", "91.4 ± 0.4"),
        "93.9 ± 0.3",
    ]
    assert published("ros recipe=paper", split="ros-open", pairs=PAIRS[:2]) == ["82.1 ± 1.4", "96.0 ± 1.5", "89.0"]
    assert published("ros recipe=paper entropy2=0", split="ros-open", pairs=PAIRS[3:4]) == ["82.0", "82.0"]
    assert published("uan recipe=paper", split="ros-open-partial") == [""] * 6 + ["87.9 ± 0.03"]
    assert str(summary("office-31", trials("source-only recipe=paper")).rows[0][1][0]) == "90.0 (86.4)"


def test_the_repeated_dann_row_is_not_used():
    assert published("dann recipe=paper")[0] == "83.0"


@pytest.mark.parametrize("method", ["dance", "dance recipe=paper steps=1000", "dance recipe=paper strictness=0.2"])
def test_another_recipe_has_no_figure(method):
    assert not any(published(method))


def test_other_images_have_no_figure():
    assert not any(published("dance recipe=paper", official=False))


def test_aod_is_quoted_and_a_row_that_was_run_is_not():
    rows = dict(by_task(trials("ros recipe=paper-vgg", "ros-open"), "hos", True).rows)
    assert str(rows["ROS Table 2s: AoD, VGG-19"][-3]) == "(71.9)"
    assert "ROS Table 2s: ROS" in rows and "ROS Table 2s: ROS, VGG-19" not in rows
