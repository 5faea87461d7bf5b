import pytest

from unida import UnidaError
from unida.data.columns import Columns
from unida.data.listing import list_images, list_labelled


def listed(tmp_path, text, **columns):
    (tmp_path / "table").write_text(text)
    return [(entry.name, entry.label) for entry in list_labelled(tmp_path / "table", columns=Columns(**columns))]


@pytest.mark.parametrize(
    "text",
    [
        "mug,a.jpg\npen,b.jpg\nmug,c.jpg\n",
        "mug\ta.jpg\npen\tb.jpg\nmug\tc.jpg\n",
        "a.jpg\t17\tmug\nb.jpg\t18\tpen\nc.jpg\t19\tmug\n",
        "1;a.jpg;mug;0,5\n2;b.jpg;pen;0,25\n3;c.jpg;mug;1\n",
        "a.jpg,0,mug\nb.jpg,1,pen\nc.jpg,0,mug\n",
        ",photo,species,width,score,source\n0,a.jpg,mug,5,1,web\n1,b.jpg,pen,6,0,web\n2,c.jpg,mug,5,1,web\n",
        "filename, mug, pen, Unlabeled\na.jpg, 1, 0, 0\nb.jpg, 0, 1, 0\nc.jpg, 1, 0, 0\nd.jpg, 0, 0, 1\n",
        "image,mug,pen,row,set\na.jpg,1E+00,NA,7,x\nb.jpg,0,1,8,x\nc.jpg,1,0,9,x\n",
        "path,label,left,right\na.jpg,mug,1,2\nb.jpg,pen,1,2\nc.jpg,mug,1,2\n",
        "image,mug,pen\na.jpg,1.0,0.0\nb.jpg,False,True\nc.jpg,1,\n",
        "image,kind,blurred,cropped\na.jpg,mug,0,0\nb.jpg,pen,0,0\nc.jpg,mug,0,0\n",
    ],
)
def test_the_only_column_that_can_be_meant(text, tmp_path):
    assert listed(tmp_path, text) == [("a.jpg", "mug"), ("b.jpg", "pen"), ("c.jpg", "mug")]


@pytest.mark.parametrize(
    ("text", "message", "choice", "first"),
    [
        ("a.jpg 0 1\nb.jpg 1 1\nc.jpg 0 2\n", "column 2 .*, 3 .*--label-column", {"label": "3"}, ("a.jpg", "1")),
        ("file,site,species\na.jpg,x,oak\nb.jpg,y,elm\n", "site .*species", {"label": "Species"}, ("a.jpg", "oak")),
        ("rgb,ir,label\na.jpg,b.jpg,oak\n", "rgb, ir with --path-column", {"path": "ir"}, ("b.jpg", "oak")),
        ("hash,label\nf3,oak\n", "hash, label with --path-column", {"path": "hash"}, ("f3", "oak")),
        ("file,oak,elm\na.jpg,1,1\n", "line 2: .*both oak and elm", {"label": "oak"}, ("a.jpg", "1")),
    ],
)
def test_a_doubt_lists_the_columns_and_an_option_settles_it(text, message, choice, first, tmp_path):
    with pytest.raises(UnidaError, match=message):
        listed(tmp_path, text)
    assert listed(tmp_path, text, **choice)[0] == first


def test_a_misspelt_choice_is_refused(tmp_path):
    with pytest.raises(UnidaError, match=r"no column 'speceis'\. Its columns are path, label, species"):
        listed(tmp_path, "path,label,species\na.jpg,tree,oak\n", label="speceis")


def test_a_targets_labels_are_not_read(tmp_path):
    (tmp_path / "table").write_text("file,site,species\na.jpg,x,oak\nb.jpg,y,elm\n")
    assert [entry.label for entry in list_images(tmp_path / "table", labelled=False)] == ["", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg,10,20,30,40,mug\n", "seems to hold boxes"),
        ("a.jpg 10 20 30 40 2\n", "seems to hold boxes"),
        ("path,label,l,t,r,b\na.jpg,mug,2,2,9,9\na.jpg,pen,3,3,8,8\n", "seems to hold boxes, in columns l, t, r, b"),
        ("path,label,xmin,ymin,xmax\na.jpg,mug,1,2,3\n", "only part of a box"),
        ("path,label,xmin,ymin,xmax,ymax\na.jpg,mug,1,2,3,far\n", "line 2: the box 1, 2, 3, far"),
        ('path,label,xmin,ymin,xmax,ymax\na.jpg,mug,1,2,"1,300",4\n', "not four plain numbers"),
        ("path;label;xmin;ymin;xmax;ymax\na.jpg;mug;1;2,5;1.300;4\n", "line 2: 1.300 may be in thousands"),
        ('path,label,box\na.jpg,mug,"[1, 2, 3, 4]"\n', "in an order that it does not tell"),
    ],
)
def test_unclear_boxes_are_never_read_as_whole_photos(text, message, tmp_path):
    with pytest.raises(UnidaError, match=message):
        listed(tmp_path, text)
