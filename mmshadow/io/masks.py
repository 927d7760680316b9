"""Masks as arrays of 0, 1 and `IGNORE`, however they were saved."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from mmshadow.errors import InputError
from mmshadow.io.images import describe_size, read_pixels

IGNORE = 255
# The rule of Stony Brook's reference script.
POSITIVE_ABOVE = 125
JPEG_SCATTER = 40
CDNET_CODES = frozenset({0, 50, 85, 170, 255})

ValueMap = Sequence[Sequence[int]]


def read_levels(path: Path) -> np.ndarray:
    return _levels(read_pixels(path), path)


def _levels(pixels: np.ndarray, path: Path) -> np.ndarray:
    """The brightest channel of each pixel, with transparent pixels as 0."""
    if pixels.ndim == 2:
        return pixels
    levels = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    if pixels.shape[2] == 3:
        return levels
    alpha = np.ascontiguousarray(pixels[..., 3])
    shown = cv2.multiply(levels, alpha, scale=1 / 255)
    if shown.any() or alpha.min() > 0:
        return shown
    if alpha.mean() > POSITIVE_ABOVE:
        raise InputError(
            f"{path}: is mostly black and partly transparent, so either empty or painted in black; "
            "save it as 0/255"
        )
    return alpha  # Black paint on a transparent layer.


def _scaled(levels: np.ndarray) -> np.ndarray:
    """Levels from 0 to 255. A mask of 0 and 1, or a deeper one, is scaled by its maximum."""
    peak = float(levels.max())
    if 0 < peak <= 1 or peak > 255:
        levels = np.rint(levels * (255 / peak))
    return levels.astype(np.uint8, copy=False)


def read_soft_mask(path: Path) -> np.ndarray:
    """A predicted map from 0 to 255. Probabilities keep their scale, however low they are."""
    levels = read_levels(path)
    peak = float(levels.max())
    if levels.dtype.kind == "f" and peak <= 1:
        return np.rint(255 * levels).astype(np.uint8)
    if levels.dtype.kind != "f" and peak > 255 and not np.isin(levels, (0, peak)).all():
        return np.rint(levels / 257).astype(np.uint8)
    return _scaled(levels)


def _looks_class_coded(levels: np.ndarray) -> bool:
    counts = np.bincount(levels.ravel(), minlength=256)
    values = np.flatnonzero(counts).tolist()
    if CDNET_CODES.issuperset(values) and not {0, 255}.issuperset(values):
        return True
    if values[-1] > POSITIVE_ABOVE:
        return values in ([0, 1, IGNORE], [1, IGNORE])
    # JPEG noise on an empty mask is neither a few clean values nor this bright.
    return values[-1] > 0 and (len(values) <= 4 or counts[32:].sum() > levels.size / 100)


def read_mask(path: Path, value_map: ValueMap | None = None) -> np.ndarray:
    """A true mask. `value_map` lists (stored value, 0 or 1 or IGNORE) for class-coded masks."""
    if value_map is not None:
        return _decode_classes(path, value_map)
    pixels = read_pixels(path)
    levels = _scaled(_levels(pixels, path))
    if _is_painted(pixels) and levels.max() > POSITIVE_ABOVE:
        return _decode_paint(levels, pixels, path)
    if _looks_class_coded(levels):
        raise InputError(
            f"{path}: its values {np.unique(levels)[-4:].tolist()} look like class codes; "
            "save it as 0/255, or give the data set a value_map or `score` a --value-map"
        )
    return (levels > POSITIVE_ABOVE).view(np.uint8)


def _is_painted(pixels: np.ndarray) -> bool:
    """Whether a mask has a strong colour, and not only greys."""
    if pixels.ndim == 2 or pixels.dtype != np.uint8:
        return False
    blue, green, red = cv2.split(pixels)[:3]
    return max(cv2.absdiff(blue, green).max(), cv2.absdiff(green, red).max()) > 100


def _decode_paint(levels: np.ndarray, pixels: np.ndarray, path: Path) -> np.ndarray:
    """Half of the paint's own level divides: JPEG would scatter VOC's 128 to both sides of 125."""
    paint = float(np.median(levels[levels > levels.max() // 2]))
    mask = levels > min(POSITIVE_ABOVE, paint / 2)
    if mask.all() and np.ptp(levels) > JPEG_SCATTER:  # The background is grey.
        mask = levels > POSITIVE_ABOVE
    if mask.all() and np.ptp(pixels, axis=(0, 1)).max() > 100:
        raise InputError(f"{path}: has several colours and no black background; save it as 0/255")
    return mask.view(np.uint8)


def _decode_classes(path: Path, value_map: ValueMap) -> np.ndarray:
    labels: dict[int, int] = dict(value_map)  # type: ignore[arg-type]
    for stored, label in labels.items():
        if label not in (0, 1, IGNORE):
            raise InputError(f"value_map sends {stored} to {label}; use 0, 1 or {IGNORE} (ignore)")
    readings = [read_levels(path)]
    with Image.open(path) as image:
        if image.mode == "P":
            readings.append(np.asarray(ImageOps.exif_transpose(image)))
    masks = [
        np.select([values == stored for stored in labels], list(labels.values())).astype(np.uint8)
        for values in readings
        if np.isin(values, list(labels)).all()
    ]
    if not masks:
        lacking = np.setdiff1d(readings[-1], list(labels))
        raise InputError(f"{path}: value_map lacks {lacking[:8].tolist()}")
    if not np.array_equal(masks[0], masks[-1]):
        raise InputError(
            f"{path}: value_map fits both its palette's colours and its indices; save it in grey"
        )
    return masks[0]


def check_same_view(image: np.ndarray, mask: np.ndarray, mask_path: Path) -> None:
    """A mask may have another size than its image, but not another shape."""
    (height, width), (mask_height, mask_width) = image.shape[:2], mask.shape
    slack = 0.03 * width * mask_height + max(width, height)
    if abs(width * mask_height - height * mask_width) > slack:
        raise InputError(
            f"{mask_path}: is {describe_size(mask)} but its partner is {describe_size(image)} when "
            "upright; rotate or redraw the mask"
        )
