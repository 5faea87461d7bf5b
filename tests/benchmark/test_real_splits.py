"""The splits give the image counts of the field's published list files."""

from functools import cache

import numpy as np
import pytest
from toys import real_data

from unida.benchmark.catalogue import CATALOGUE
from unida.benchmark.layouts import read_known

OFFICE, CALTECH_CLASSES, KNOWN_AND_UNKNOWN = (2817, 498, 795), (958, 157, 295), (1967, 332, 564)
HOME, HOME_25, HOME_15 = (2427, 4365, 4439, 4357), (1089, 1675, 1785, 1811), (743, 1116, 1077, 1203)
# For each domain: its images as a source, as a target, and the unknown ones among those.
COUNTS = {
    ("office-31", "closed"): (OFFICE, OFFICE, (0, 0, 0)),
    ("office-31", "partial"): (OFFICE, CALTECH_CLASSES, (0, 0, 0)),
    ("office-31", "open"): (CALTECH_CLASSES, KNOWN_AND_UNKNOWN, (1009, 175, 269)),
    ("office-31", "open-partial"): ((1808, 323, 526), KNOWN_AND_UNKNOWN, (1009, 175, 269)),
    ("office-31", "ros-open"): ((824, 154, 235), (1836, 342, 502), (1012, 188, 267)),
    ("office-31", "ros-open-partial"): ((1805, 310, 528), (1836, 342, 502), (1012, 188, 267)),
    ("office-caltech", "partial"): (OFFICE, (958, 1123), (0, 0)),
    ("office-home", "closed"): (HOME, HOME, (0, 0, 0, 0)),
    ("office-home", "partial"): (HOME, HOME_25, (0, 0, 0, 0)),
    ("office-home", "open"): (HOME_15, HOME, (1684, 3249, 3362, 3154)),
    ("office-home", "open-partial"): (HOME_15, (2209, 4021, 4016, 3983), (1684, 3249, 3362, 3154)),
    ("office-home", "ros-open"): (HOME_25, HOME, (1338, 2690, 2654, 2546)),
}


@cache
def tasks_of(name):
    root = real_data() / "lists/uniood" if name == "office-home" else real_data()
    return list(read_known(CATALOGUE[name], root, CATALOGUE[name].pairs).tasks())


@pytest.mark.parametrize(("name", "split"), COUNTS)
def test_image_counts(name, split):
    tasks = [task for task in tasks_of(name) if task.shift == split]
    sources = {(task.source.domain, len(task.source)) for task in tasks}
    targets = {(task.target.domain, len(task.target)) for task in tasks}
    unknown = {(task.target.domain, np.sum(~np.isin(task.target.labels, task.source.classes))) for task in tasks}
    assert (
        tuple(tuple(count for _, count in sorted(each)) for each in (sources, targets, unknown)) == COUNTS[name, split]
    )
    assert all(task.official for task in tasks)


def test_caltech_class_sizes():
    sizes = np.unique(tasks_of("office-caltech")[0].target.labels, return_counts=True)[1]
    assert sizes.tolist() == [151, 110, 100, 138, 85, 128, 133, 94, 87, 97]
