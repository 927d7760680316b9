import json
from pathlib import Path

import pytest

from mmshadow.errors import InputError
from mmshadow.io import kaist
from mmshadow.io.boxes import Box, read_bbgt, read_coco, read_xml, read_yolo
from mmshadow.io.tags import read_tags


def _file(text, name="labels.txt"):
    Path(name).write_bytes(text.encode())
    return Path(name)


@pytest.mark.parametrize(
    "text",
    ["0 .5 .5 .5 .25", "\ufeff0\t.5\t.5\t.5\t.25\r\n\r\n", "\n0.0, 0.5, 0.5, 0.5, 2.5e-1 \n"],
)
def test_yolo_however_it_was_typed(text):
    assert read_yolo(_file(text), ["person"]) == [Box("person", 0.25, 0.375, 0.5, 0.25)]


@pytest.mark.parametrize(
    "line", ["1 .5 .5 .1 .1", "0 .5 .5 .1", "0 50 50 10 10", "0 nan .5 .1 .1", "0 0,5 0,5 0,1 0,1"]
)
def test_a_bad_yolo_line_is_named(line):
    with pytest.raises(InputError, match=r"labels\.txt, line 2"):
        read_yolo(_file(f"\n{line}"), ["person"])


def test_an_empty_file_has_no_boxes():
    assert read_yolo(_file(""), ["person"]) == read_bbgt(_file("% bbGt version=3\n")) == []


def test_the_formats_agree():
    def xml(**sides):
        box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in sides.items())
        item = f"<object><name>person</name><bndbox>{box}</bndbox></object>"
        return read_xml(_file(f"<annotation>{item}</annotation>"))

    coco = dict(
        images=[dict(id=7, file_name="sub\\a.b.jpg")],
        categories=[dict(id=3, name="person")],
        annotations=[dict(image_id=7, category_id=3, bbox=[1, 2, 3, 4])],
    )
    expected = [Box("person", 1, 2, 3, 4)]
    assert xml(xmin=1, ymin=2, xmax=4, ymax=6) == xml(x=1, y=2, w=3, h=4) == expected
    assert read_bbgt(_file("person 1 2 3 4 0 0 0 0 0 0 0")) == expected
    assert read_coco(_file(json.dumps(coco))) == {"sub/a.b": expected}


@pytest.mark.parametrize(
    ("read", "text"), [(read_xml, "<annotation>"), (read_coco, "{"), (read_coco, "[]")]
)
def test_damaged_files_are_named(read, text):
    with pytest.raises(InputError, match=r"labels\.txt"):
        read(_file(text))


def test_oversized_annotations_are_refused(monkeypatch):
    monkeypatch.setattr("mmshadow.io.files.MAX_TEXT_BYTES", 4)
    with pytest.raises(InputError, match="limit"):
        read_coco(_file("[1, 2, 3]"))


def test_result_ids_count_from_one():
    assert [len(rows) for rows in kaist.read_results(_file("2,1,1,5,5,0.5"), 2)] == [0, 1]
    with pytest.raises(InputError, match="from 1 to 2"):
        kaist.read_results(_file("0,1,1,5,5,0.5"), 2)


@pytest.mark.parametrize(
    "line", ["a b.1 rain", "a b.1.PNG,rain,", '"a b.1";"rain"', "a b.1\train "]
)
def test_tags_are_read_however_a_spreadsheet_saved_them(line):
    assert read_tags(_file(f"\ufeff{line}\r\n\r\n")) == {"a b.1": "rain"}


def test_two_tags_for_one_name_are_refused():
    with pytest.raises(InputError, match="gives a two tags"):
        read_tags(_file("a rain\na.png fog"))
