import pytest

from unida import UnidaError
from unida.data.domains import read_source, read_target
from unida.data.listing import list_labelled


def listed(tmp_path, text):
    (tmp_path / "list").write_text(text)
    return [(entry.name, entry.label) for entry in list_labelled(tmp_path / "list")]


def test_integer_labels_that_match_folders_take_their_names(tmp_path):
    assert listed(tmp_path, "a/mug/1.jpg 1\nb/mug/2.jpg 1\na/pen/3.jpg 0\n") == [
        ("a/mug/1.jpg", "mug"),
        ("b/mug/2.jpg", "mug"),
        ("a/pen/3.jpg", "pen"),
    ]


@pytest.mark.parametrize(
    "text", ["all/1.jpg 1\nall/2.jpg 0\n", "mug/1.jpg 1\ncup/2.jpg 1\npen/3.jpg 0\n", "1.jpg 1\n2.jpg 0\n"]
)
def test_other_integer_labels_stay(text, tmp_path):
    assert listed(tmp_path, text) == [tuple(line.split()) for line in text.splitlines()]


def test_a_list_gives_the_same_source_as_its_folder(folders, tmp_path):
    domain, labels = read_source(folders[0])
    (tmp_path / "list.csv").write_text(
        "label,path\n" + "".join(f"{a},{b}\n" for a, b in zip(labels, domain.names, strict=True))
    )
    with pytest.raises(UnidaError, match="--root"):
        read_source(tmp_path / "list.csv")
    from_list, list_labels = read_source(tmp_path / "list.csv", root=folders[0])
    assert (from_list.items, list_labels) == (domain.items, labels)


def test_a_target_may_be_flat_nested_or_one_image(folders):
    target = folders[1]
    assert read_target(target).names[0] == "green/green0.png"
    assert read_target(target / "red").names[0] == "red0.png"
    assert read_target(target / "red/red0.png").items == [target / "red/red0.png"]


def test_mistaken_places_are_explained(folders, tmp_path):
    for place, message in (
        (tmp_path / "gone", "does not exist"),
        (tmp_path, "no images"),
        (folders[0] / "red", "folder named for its class"),
    ):
        with pytest.raises(UnidaError, match=message):
            read_source(place)
