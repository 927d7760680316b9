"""Visible-thermal pairs with boxes."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from mmdet.registry import DATASETS

from mmshadow.datasets.base import FileDataset, Sample, missing_data
from mmshadow.errors import InputError
from mmshadow.io import kaist
from mmshadow.io.boxes import Box, read_coco, read_xml, read_yolo
from mmshadow.io.files import index_by_name, match_files


def pair_sample(name: str, paths: Sequence[Path], boxes: list[Box], **more: Any) -> Sample:
    images = [str(path) for path in paths]
    return dict(
        name=name, img_path=images[0], img_paths=images, thermal=True, annotation=boxes, **more
    )


@DATASETS.register_module()
class RGBTDataset(FileDataset):
    """`visible` and `thermal` folders whose files share their names.

    Args:
        annotations: A folder of YOLO text or VOC XML files, or a COCO JSON file.
        classes: In the order of the YOLO numbers. Any other name is an error, unless listed in
            `ignore_classes`, whose boxes are ignore regions.
        scenes: A regular expression on the name for each tag that metrics report apart.
    """

    def __init__(
        self,
        *,
        visible: str,
        thermal: str,
        annotations: str,
        box_format: Literal["yolo", "voc", "coco"],
        classes: Sequence[str],
        ignore_classes: Sequence[str] = (),
        scenes: Mapping[str, str] | None = None,
        url: str | None = None,
        **options: Any,
    ) -> None:
        if box_format not in ("yolo", "voc", "coco"):
            raise InputError(f"box_format must be 'yolo', 'voc' or 'coco', not {box_format!r}")
        self.layout, self.box_format, self.url = (visible, thermal, annotations), box_format, url
        self.classes, self.ignore_classes = tuple(classes), tuple(ignore_classes)
        self.scenes = scenes or {}
        super().__init__(metainfo=dict(classes=self.classes), **options)

    def list_samples(self) -> list[Sample]:
        visible, thermal, annotations = paths = [self.root / part for part in self.layout]
        if not all(path.exists() for path in paths):
            raise missing_data(self.root, self.layout, self.url)
        read: Callable[[str, list[Path]], list[Box]]
        if self.box_format == "coco":
            listed = read_coco(annotations)
            groups, self.problems = match_files(visible, thermal, names=listed)
            read = lambda name, _: listed[name]  # noqa: E731
        else:
            # A folder of labels often serves several splits, so the images say which are wanted.
            names = index_by_name(visible) | index_by_name(thermal)
            labels = (annotations, [".txt" if self.box_format == "yolo" else ".xml"])
            groups, self.problems = match_files(visible, thermal, labels, names=names)
            read = lambda _, files: self._read_file(files[0])  # noqa: E731

        samples = []
        for name, (visible_file, thermal_file, *files) in groups.items():
            source = files[0] if files else annotations
            try:
                boxes = self._known(read(name, files), source)
            except InputError as error:
                self.problems.append(str(error))
                continue
            scene = next((tag for tag, rule in self.scenes.items() if re.search(rule, name)), "")
            more = dict(scene=scene, ann_path=str(source), relative_boxes=self.box_format == "yolo")
            samples.append(
                pair_sample(name, (visible_file, thermal_file), boxes, classes=self.classes, **more)
            )
        seen = {box.name for sample in samples for box in sample["annotation"]}
        if samples and not seen & set(self.classes):
            self.problems.append(f"{annotations}: has no box of the classes {list(self.classes)}")
        return samples

    def _read_file(self, path: Path) -> list[Box]:
        if self.box_format == "voc":
            return read_xml(path)
        return read_yolo(path, self.classes + self.ignore_classes)

    def _known(self, boxes: list[Box], source: Path) -> list[Box]:
        if unknown := {box.name for box in boxes} - {*self.classes, *self.ignore_classes}:
            raise InputError(f"{source}: add {sorted(unknown)} to classes or ignore_classes")
        return [box._replace(ignore=box.ignore or box.name not in self.classes) for box in boxes]


@DATASETS.register_module()
class KAISTDataset(FileDataset):
    """The frames of an imageSets list, in sorted order. Only `person` boxes are positives.

    Args:
        annotations: A folder of XML or bbGt files, or the test JSON, within `folder`.
        min_height: Outside `test_mode`, lower and heavily occluded people are ignore regions,
            and frames with nobody else are left out.
    """

    METAINFO = dict(classes=("person",))
    URL = "https://soonminhwang.github.io/rgbt-ped-detection/"

    def __init__(
        self,
        *,
        image_set: str,
        folder: str = "kaist",
        annotations: str = "annotations-xml-new",
        min_height: float = 20,
        **options: Any,
    ) -> None:
        self.layout = [f"{folder}/{x}" for x in (f"imageSets/{image_set}", annotations, "images")]
        self.min_height = min_height
        super().__init__(**options)

    def list_samples(self) -> list[Sample]:
        image_set, annotations, images = paths = [self.root / part for part in self.layout]
        if not all(path.exists() for path in paths):
            tree = [*self.layout[:2], f"{self.layout[2]}/set00/V000/{{visible,lwir}}/I00000.jpg"]
            raise missing_data(self.root, tree, self.URL)
        names = kaist.read_frame_list(image_set)
        listed, samples = kaist.read_annotations(annotations, set(names)), []
        for name in names:
            if name not in listed:
                self.problems.append(f"{annotations}: has no annotation for {name}")
                continue
            boxes = [box._replace(ignore=not self._usable(box)) for box in listed[name]]
            if self.test_mode or not all(box.ignore for box in boxes):
                video, _, frame = name.rpartition("/")
                files = [images / video / camera / f"{frame}.jpg" for camera in ("visible", "lwir")]
                more = dict(scene=kaist.time_of_day(name), ann_path=str(annotations))
                samples.append(pair_sample(name, files, boxes, classes=("person",), **more))
        return samples

    def _usable(self, box: Box) -> bool:
        learnable = box.height >= self.min_height and box.occlusion < 2
        seen = -box.width < box.x < 640 and -box.height < box.y < 512
        return box.name == "person" and not box.ignore and seen and (self.test_mode or learnable)
