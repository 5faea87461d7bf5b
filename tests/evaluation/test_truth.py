import pytest

from unida import UnidaError, evaluate

PREDICTIONS = "path,label\nDesk lamp/1.jpg,Desk lamp\nmug/2.jpg,mug\nmug/3.jpg,unknown\npen/4.jpg,unknown\n"


@pytest.fixture
def score(tmp_path):
    def run(truth, predictions=PREDICTIONS):
        (tmp_path / "predictions.csv").write_text(predictions)
        (tmp_path / "truth").write_text(truth)
        return evaluate(tmp_path / "predictions.csv", tmp_path / "truth", ["Desk lamp", "mug"])

    return run


@pytest.mark.parametrize(
    "truth",
    [
        "path,label\nDesk lamp/1.jpg,Desk lamp\nmug/2.jpg,mug\nmug/3.jpg,mug\npen/4.jpg,pen\n",
        "path,label\n1.jpg,desk_lamp\n2.jpg,MUG\n3.jpg,Mug\n4.jpg,Unknown\n",
        "data/Desk lamp/1.jpg 0\ndata/mug/2.jpg 1\ndata/mug/3.jpg 1\ndata/pen/4.jpg 2\n",
        "C:\\x\\Desk lamp\\1.jpg 0\nC:\\x\\mug\\2.jpg 1\nC:\\x\\mug\\3.jpg 1\nC:\\x\\pen\\4.jpg 2\n",
    ],
)
def test_forms_of_one_truth(truth, score):
    result = score(truth)
    assert (result.images, result.metrics["os_star"], result.metrics["unk"]) == (4, 0.75, 1)
    assert result.metrics["auroc"] is None  # the file has no scores


def test_partial_repeated_and_respelt_truths_are_reported(score):
    notes = score("mug/2.jpg MUG\nmug/2.jpg MUG\nmug/9.jpg MUG\n").notes
    assert [note.split(" ")[:2] for note in notes] == [
        ["3", "predicted"],
        ["1", "images"],
        ["1", "rows"],
        ["Read", "'MUG'"],
    ]


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("mug/2.jpg mug\nmug/2.jpg pen\n", "two labels to: mug/2.jpg"),
        ("other/7.jpg mug\n", "No image of"),
        ("a/mug/2.jpg mug\nb/mug/2.jpg pen\n", "Cannot tell which image"),
        ("mug/2.jpg\n", "gives no labels"),
    ],
)
def test_unusable_truths_are_explained(truth, message, score):
    with pytest.raises(UnidaError, match=message):
        score(truth)


def test_doubtful_matches_are_reported(score):
    assert "file name alone" in score("1.jpg mug\n2.jpg mug\n3.jpg mug\n4.jpg pen\n").notes[0]
    assert "look like source classes: 'mugs'" in score("mug/2.jpg mugs\n").notes[1]
