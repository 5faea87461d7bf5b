import pytest

from unida import UnidaError
from unida.data.class_lists import read_classes
from unida.data.classes import loosely, match_class, ordered_classes


def test_numbers_keep_their_meaning_and_order():
    assert ordered_classes(["10", "b", "9", "007", "A"]) == ["007", "9", "10", "A", "b"]
    assert loosely("007") == loosely("7.0") != loosely("-7")
    assert loosely("1-12") != loosely("11-2")


@pytest.mark.parametrize(
    ("typed", "classes", "name", "near"),
    [
        ("Pen", ["pen"], "pen", []),
        ("Pen", ["pen", "Pen"], "Pen", []),
        ("PEN", ["pen", "Pen"], None, ["pen", "Pen"]),
        ("7", ["007"], "007", []),
        ("1-2", ["12"], None, ["12"]),
        (" desk-lamp", ["desk_lamp"], "desk_lamp", []),
        ("calculater", ["mug", "calculator"], None, ["calculator"]),
        ("mugs", ["mug"], None, ["mug"]),
        ("UNKNOWN", ["mug"], "unknown", []),
        ("unkown", ["mug"], None, ["unknown"]),
        ("-1", ["0", "1"], "unknown", []),
        ("-1", ["-1", "1"], "-1", []),
        ("zebra", ["mug"], None, []),
    ],
)
def test_the_class_that_was_meant(typed, classes, name, near):
    assert match_class(typed, classes) == (name, near)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "mug\r\n\r\n tench, Tinca \r\nlabel", {"mug": "", "tench, Tinca": "", "label": ""}),
        ("a.txt", "007\nUnknown\n", {"007": "", "Unknown (class)": ""}),
        ("a.csv", 'name\nmug\n"a, b"\n', {"mug": "", "a, b": ""}),
        ("a.txt", "```text\nmug\npen\n```\n", {"mug": "", "pen": ""}),
        ("a.csv", "```csv\nname,description\nmug,a cup\n```\n", {"mug": "a cup"}),
        ("a.csv", '"a, b"\nmug\n', {"mug": "", "a, b": ""}),
        ("a.csv", "Stock;\n\nDescription;Name\nhas, a handle;mug\n;pen", {"mug": "has, a handle", "pen": ""}),
        ("a.jsonl", '{"name": "mug", "description": "a cup"}\n{"name": 7}', {"mug": "a cup", "7": ""}),
    ],
)
def test_class_lists(name, text, expected, tmp_path):
    (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="")
    assert read_classes(tmp_path / name) == read_classes(expected) == expected


@pytest.mark.parametrize(("text", "message"), [("\n", "empty"), ("mug,a cup\n", "name and description")])
def test_unclear_class_lists(text, message, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(UnidaError, match=message):
        read_classes(tmp_path / "a.csv")
