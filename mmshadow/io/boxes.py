"""Box annotations: VOC and KAIST XML, bbGt text, YOLO text and COCO JSON."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree

from mmshadow.errors import InputError
from mmshadow.io.files import check_size, read_text


class Box(NamedTuple):
    """In pixels from the top left, or for YOLO in shares of the image."""

    name: str
    x: float
    y: float
    width: float
    height: float
    occlusion: int = 0
    ignore: bool = False


def read_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each line's place, and its fields between spaces, tabs, commas or semicolons."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = re.findall(r'[^\s,;"]+', line)
        if fields and not fields[0].startswith(("%", "#")):
            yield f"{path}, line {number}", fields


def to_numbers(fields: Sequence[object], place: object, form: str) -> list[float]:
    """One finite number for each word of `form`."""
    try:
        numbers = [float(field) for field in fields]  # type: ignore[arg-type]
    except (ValueError, TypeError):
        numbers = []
    if len(numbers) != len(form.split()) or not all(map(math.isfinite, numbers)):
        raise InputError(f"{place}: expected the numbers `{form}`, not {list(fields)}")
    return numbers


def read_yolo(path: Path, classes: Sequence[str]) -> list[Box]:
    boxes = []
    for place, fields in read_rows(path):
        label, x, y, width, height = to_numbers(fields, place, "class x y width height")
        if label not in range(len(classes)):
            raise InputError(f"{place}: class {label:g} is not one of the {len(classes)} classes")
        if max(x, y, width, height) > 2:
            raise InputError(f"{place}: YOLO boxes are shares of the image, not pixels")
        boxes.append(Box(classes[int(label)], x - width / 2, y - height / 2, width, height))
    return boxes


def read_bbgt(path: Path) -> list[Box]:
    """Version 3 lines: name, box, occlusion, visible box, ignore, angle."""
    boxes = []
    for place, (name, *fields) in read_rows(path):
        values = to_numbers(fields[:10], place, "x y w h occlusion vx vy vw vh ignore")
        x, y, width, height, occlusion = values[:5]
        boxes.append(Box(name, x, y, width, height, int(occlusion), bool(values[9])))
    return boxes


def read_xml(path: Path) -> list[Box]:
    """VOC's corners or KAIST's x, y, w, h. A `difficult` object is an ignore region."""
    check_size(path)
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not whole XML ({error})") from error
    if root.tag != "annotation":
        raise InputError(f"{path}: expected a VOC <annotation>, not <{root.tag}>")
    boxes = []
    for item in root.iterfind("object"):
        corners = item.find("bndbox/xmin") is not None
        form = "xmin ymin xmax ymax" if corners else "x y w h"
        texts = [item.findtext(f"bndbox/{tag}") for tag in form.split()]
        texts += [item.findtext(tag, "").strip() or "0" for tag in ("occlusion", "difficult")]
        x, y, width, height, occlusion, difficult = to_numbers(
            texts, path, f"{form} occlusion difficult"
        )
        if corners:
            x, y, width, height = min(x, width), min(y, height), abs(width - x), abs(height - y)
        name = item.findtext("name", "").strip()
        boxes.append(Box(name, x, y, width, height, int(occlusion), bool(difficult)))
    return boxes


def read_coco(path: Path) -> dict[str, list[Box]]:
    """Boxes by image name, less its suffix. Reads KAIST's test JSON too."""
    text = read_text(path)
    try:
        content = json.loads(text)
        categories = {category["id"]: category["name"] for category in content["categories"]}
        names = {
            image["id"]: image.get("im_name")
            or PureWindowsPath(image["file_name"]).with_suffix("").as_posix()
            for image in content["images"]
        }
        boxes: dict[str, list[Box]] = {name: [] for name in names.values()}
        for item in content["annotations"]:
            x, y, width, height = to_numbers(item["bbox"], path, "x y width height")
            ignore = any(int(item.get(flag) or 0) for flag in ("ignore", "iscrowd"))
            name, occlusion = categories[item["category_id"]], int(item.get("occlusion") or 0)
            boxes[names[item["image_id"]]].append(Box(name, x, y, width, height, occlusion, ignore))
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: not COCO JSON; the key or id {error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: not COCO JSON ({error})") from error
    if len(boxes) != len(content["images"]):
        raise InputError(f"{path}: two images share one id or one name")
    return boxes
