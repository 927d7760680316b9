"""Geometric augmentation. It moves both images, the mask and the boxes together."""

from collections.abc import Sequence

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from mmshadow.datasets.base import Sample
from mmshadow.datasets.transforms.pixels import get_images, random_generator, set_images
from mmshadow.processing.geometry import Size, fit_inside, resize, size_of

BOX_FIELDS = ("gt_bboxes", "gt_bboxes_labels", "gt_ignore_flags")
GREY = (114, 114, 114)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def warp(
    image: np.ndarray, matrix: np.ndarray, size: Size, *, border: int, labels: bool = False
) -> np.ndarray:
    """Apply a 2x3 matrix that is in edge coordinates, as boxes are."""
    centred = matrix.copy()
    centred[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
    flags = cv2.INTER_NEAREST if labels else cv2.INTER_LINEAR
    fill = 0 if labels else GREY
    return cv2.warpAffine(image, centred, size, flags=flags, borderMode=border, borderValue=fill)


def move_boxes(sample: Sample, matrix: np.ndarray, size: Size) -> None:
    """Boxes that leave the picture go. Those that mostly leave it become ignore regions."""
    corners = sample["gt_bboxes"][:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    corners = corners @ matrix[:, :2].T + matrix[:, 2]
    whole = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    inside = whole.clip(0, np.tile(size, 2))
    sides = inside[:, 2:] - inside[:, :2]
    cut = sides.prod(axis=1) < 0.4 * (whole[:, 2:] - whole[:, :2]).prod(axis=1)
    sample["gt_bboxes"] = inside.astype(np.float32)
    sample["gt_ignore_flags"] = sample["gt_ignore_flags"] | cut | (sides < 2).any(axis=1)
    for field in BOX_FIELDS:
        sample[field] = sample[field][(sides > 0).all(axis=1)]


@TRANSFORMS.register_module()
class RandomWarp(BaseTransform):
    """Resize, zoom, rotate, flip and crop in one pass.

    Args:
        size: The width and height of the output.
        fit: The size of the whole image at zoom 1, normally the test size. Defaults to `size`.
        keep_ratio: Fit inside `fit` instead of stretching to it.
        zoom: A range of factors, drawn on a log scale.
        stretch: The largest factor between the horizontal and the vertical zoom.
        rotate: The largest angle, in degrees.
        mosaic: For samples with boxes, the chance of joining crops of four samples.
        focus: The chance that the crop is placed over a box, or over moving traffic.
    """

    def __init__(
        self,
        *,
        size: Sequence[int],
        fit: Sequence[int] | None = None,
        keep_ratio: bool = False,
        zoom: Sequence[float] = (1.0, 1.0),
        stretch: float = 1.0,
        rotate: float = 0.0,
        flip: float = 0.5,
        vertical_flip: float = 0.0,
        mosaic: float = 0.0,
        focus: float = 0.0,
    ) -> None:
        self.size, self.fit, self.keep_ratio = (size[0], size[1]), fit or size, keep_ratio
        self.zoom, self.stretch, self.rotate = zoom, stretch, rotate
        self.flips, self.mosaic, self.focus = (flip, vertical_flip), mosaic, focus

    def transform(self, sample: Sample) -> Sample:
        rng = random_generator()
        if self.mosaic and "gt_bboxes" in sample and rng.random() < self.mosaic:
            return self._mosaic(sample, rng)
        return self._warp(sample, self.size, rng)

    def _mosaic(self, sample: Sample, rng: np.random.Generator) -> Sample:
        dataset, (width, height) = sample["dataset"], self.size
        parts = [sample, *map(dataset.read, rng.integers(len(dataset), size=3))]
        x, y = (rng.uniform(0.3, 0.7, 2) * self.size).astype(int).tolist()
        cells = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
        canvas = np.empty((height, width, sample["img"].shape[2]), np.uint8)
        for part, (left, top, right, bottom) in zip(parts, cells, strict=True):
            self._warp(part, (right - left, bottom - top), rng)
            canvas[top:bottom, left:right] = part["img"]
            part["gt_bboxes"] += np.array([left, top, left, top], np.float32)
        boxes = {field: np.concatenate([part[field] for part in parts]) for field in BOX_FIELDS}
        return sample | boxes | dict(img=canvas, img_shape=(height, width))

    def _warp(self, sample: Sample, size: Size, rng: np.random.Generator) -> Sample:
        images = get_images(sample)
        source = np.array(size_of(images[0]))
        fitted = fit_inside(size_of(images[0]), self.fit) if self.keep_ratio else self.fit
        stretch = log_uniform(rng, 1 / self.stretch, self.stretch) ** np.array([0.5, -0.5])
        scale = fitted / source * log_uniform(rng, *self.zoom) * stretch
        signs = np.where(rng.random(2) < self.flips, -1, 1)
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-self.rotate, self.rotate), 1)[:, :2]
        linear = turn * scale * signs
        centre = self._pick_centre(sample, source, size / scale, rng)
        matrix = np.column_stack([linear, np.divide(size, 2) - linear @ centre])

        # A mirrored border would show objects that have no box.
        border = cv2.BORDER_CONSTANT if "gt_bboxes" in sample else cv2.BORDER_REFLECT
        # Shrinking first filters as the test-time resize does.
        shrunk = np.where(scale <= 0.5, np.ceil(source * scale), source).astype(int)
        from_shrunk = matrix * [*(source / shrunk), 1]
        images = [resize(image, shrunk.tolist()) for image in images]
        set_images(sample, [warp(x, from_shrunk, size, border=border) for x in images])
        for field in sample.get("seg_fields", ()):
            sample[field] = warp(sample[field], matrix, size, border=border, labels=True)
        if "gt_bboxes" in sample:
            move_boxes(sample, matrix, size)
        return sample

    def _pick_centre(
        self, sample: Sample, source: np.ndarray, view: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        slack = np.abs(source - view) / 2
        points = sample.pop("focus_points", ())
        if "gt_bboxes" in sample:
            points = sample["gt_bboxes"].reshape(-1, 2, 2).mean(axis=1)
        if rng.random() < self.focus and len(points):
            near = rng.choice(points) + rng.uniform(-0.4, 0.4, 2) * view
            return near.clip(source / 2 - slack, source / 2 + slack)
        return source / 2 + rng.uniform(-slack, slack)
