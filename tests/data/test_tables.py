import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import real_data

from unida import UnidaError
from unida.data.listing import list_labelled
from unida.data.tables import read_table, write_table

EXPECTED = [("café/a b.jpg", "café"), ("mug/2.PNG", "big mug")]


def read(file):
    return [(row.cells["path"], row.cells.get("label")) for row in read_table(file)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [
        "path,label\ncafé/a b.jpg,café\nmug/2.PNG,big mug\n",
        " Label ;notes;File Name\n\ncafé;1,5;café/a b.jpg\n;;\nbig mug ;;mug/2.PNG",
        'Photos, March\n\n"PATH"\t"CLASS"\n"café/a b.jpg"\tcafé\nmug/2.PNG\tbig mug\n',
        "sep=;\nid;image;category;;\n1;café/a b.jpg;café;;\n2;mug/2.PNG;big mug;;\n",
        "café/a b.jpg, café\nmug/2.PNG, big mug\n",
        "café/a b.jpg,café,\nmug/2.PNG,big mug,\n",
        "photo\tid\tlabel\ncafé/a b.jpg\t17\tcafé\nmug/2.PNG\t18\tbig mug\n",
        "My list\n\ncafé/a b.jpg   café\n\n  mug/2.PNG big mug  \n",
        'path label\n"café/a b.jpg" café\nmug/2.PNG\tbig mug\n',
        "café/a b.jpg\tcafé\nmug/2.PNG big mug\n",
    ],
)
def test_files_as_people_save_them(text, newline, encoding, tmp_path):
    (tmp_path / "file").write_text(text, encoding=encoding, newline=newline)
    assert read(tmp_path / "file") == EXPECTED


def test_rows_and_headers_are_not_mistaken_for_each_other(tmp_path):
    for text, rows in {
        "a.jpg,file\nb.jpg,saw\n": [("a.jpg", "file"), ("b.jpg", "saw")],
        "path;\na.jpg;\n": [("a.jpg", None)],
    }.items():
        (tmp_path / "file").write_text(text)
        assert read(tmp_path / "file") == rows


def test_a_list_without_labels_keeps_spaces_and_commas(tmp_path):
    (tmp_path / "file").write_text("my photos/one, two 3.jpg\nold.png files/4.jpg\nsome.jpg (copy).jpg\n")
    assert read(tmp_path / "file") == [
        ("my photos/one, two 3.jpg", ""),
        ("old.png files/4.jpg", ""),
        ("some.jpg (copy).jpg", ""),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "names no images"),
        ("path,label\na.jpg,café\n".encode("cp1252"), "line 2: not UTF-8"),
        (b"a.jpg,dog\nb.jpg,cup, large\n", "line 2: more than 2 cells"),
        (b"a,b\n1,2\n", "names no images"),
        (b"PK\x03\x04\x14\0\x06\0\x08\0\0\0!\0\x81\x90\xff", "a zip or Excel file"),
        (b"path,label\na.jpg,cup, large\n", "line 2: more than 2 cells"),
        (b'path,label\na.jpg,"cup\nb.jpg,pen\n', "line 2: unexpected end"),
        (b"path,label\na.jpg,cup\n,pen\n", "line 3: a label but no path"),
        (b"path,label,Label\na.jpg,cup,pen\n", "two columns"),
    ],
)
def test_unclear_files_are_refused_by_name(content, message, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UnidaError, match=message):
        read_table(tmp_path / "file")


LETTERS = st.characters(categories=["L", "N", "S"])
cells = st.text(LETTERS | st.sampled_from(" ,;|\t\"'=+-@\\/"), min_size=1, max_size=12).map(str.rstrip).filter(bool)
words = st.lists(st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=6), min_size=1, max_size=3).map(
    " ".join
)


@given(rows=st.lists(st.tuples(cells, cells), min_size=1, max_size=5))
def test_what_we_write_is_never_a_formula_and_reads_back(rows, tmp_path_factory):
    file = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(file, ("path", "label"), rows)
    assert read(file) == rows
    with file.open(encoding="utf-8", newline="") as stream:
        assert not any(re.match(r"\s*[=+\-@]", cell) for row in csv.reader(stream) for cell in row)


@given(rows=st.lists(st.tuples(words, words), min_size=1, max_size=5), gap=st.sampled_from([" ", "  ", "\t", ",", ";"]))
def test_lists_in_any_script_read_back(rows, gap, tmp_path_factory):
    file, rows = tmp_path_factory.getbasetemp() / "list.txt", [(f"{path}.jpg", label) for path, label in rows]
    file.write_text("".join(f"{path}{gap}{label}\n" for path, label in rows), encoding="utf-8")
    assert read(file) == rows


@given(
    content=st.binary(max_size=40) | st.text('ab.jpg,;\t"\n\r ', max_size=40).map(str.encode),
    header=st.sampled_from([b"", b"path,label\n", b"a.jpg"]),
)
def test_any_bytes_give_rows_or_our_error(content, header, tmp_path_factory):
    file = tmp_path_factory.getbasetemp() / "noise"
    file.write_bytes(header + content)
    try:
        assert all(row.cells["path"] for row in read_table(file))
    except UnidaError as error:
        assert str(file) in str(error)


def test_published_lists_parse():
    files = list((real_data() / "lists").rglob("*.txt"))
    assert files
    for file in files:
        entries = list_labelled(file)
        assert len(entries) == len(file.read_text().split()) / 2
        assert all(entry.label == entry.name.split("/")[-2] for entry in entries)
