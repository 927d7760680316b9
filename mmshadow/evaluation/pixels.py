"""Mask metrics from pixel totals, in percent."""

from typing import NamedTuple

import cv2
import numpy as np

from mmshadow.io.masks import IGNORE, POSITIVE_ABOVE
from mmshadow.processing.geometry import resize, size_of

BINS = 200
THRESHOLDS = np.arange(1, BINS) / BINS


class Counts(NamedTuple):
    """Pixel totals. The fields may be arrays, with an entry for each threshold."""

    true_positive: np.ndarray
    false_positive: np.ndarray
    false_negative: np.ndarray
    true_negative: np.ndarray


def binarize(levels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A predicted 0-255 map as a boolean mask at the true mask's resolution."""
    return resize(levels, size_of(truth)) > POSITIVE_ABOVE


def count_pixels(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The four `Counts` of a boolean mask against a mask of 0, 1 and IGNORE."""
    positive, negative = truth == 1, truth == 0
    hits, false_alarms = (np.count_nonzero(predicted & x) for x in (positive, negative))
    misses, rest = np.count_nonzero(positive) - hits, np.count_nonzero(negative) - false_alarms
    return np.array([hits, false_alarms, misses, rest], np.int64)


def count_at_thresholds(probability: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The four `Counts` at each of `THRESHOLDS`."""
    bins = (np.ceil(resize(probability, size_of(truth)) * BINS) - 1).clip(0, BINS - 1).astype(int)
    positive, negative = (np.bincount(bins[truth == x], minlength=BINS).cumsum() for x in (1, 0))
    misses, rest = positive[:-1], negative[:-1]
    return np.stack([positive[-1] - misses, negative[-1] - rest, misses, rest])


def count_objects(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Labelled objects, those that a predicted blob overlaps, and blobs that overlap none."""
    labelled, objects = cv2.connectedComponents((truth == 1).view(np.uint8))
    drawn, blobs = cv2.connectedComponents((predicted & (truth != IGNORE)).view(np.uint8))
    overlap = (objects > 0) & (blobs > 0)
    found, confirmed = (len(np.unique(x[overlap])) for x in (objects, blobs))
    return np.array([labelled - 1, found, drawn - 1 - confirmed], np.int64)


def percent(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """0 where there is nothing to count."""
    return 100 * part / np.maximum(whole, 1)


def shadow_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    hits, false_alarms, misses, rest = Counts(*counts)
    shadow_error = percent(misses, hits + misses)
    lit_error = percent(false_alarms, false_alarms + rest)
    accuracy = percent(hits + rest, counts.sum(axis=0))
    return dict(BER=(shadow_error + lit_error) / 2, SER=shadow_error, NER=lit_error, Acc=accuracy)


def change_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    hits, false_alarms, misses, _ = Counts(*counts)
    return dict(
        precision=percent(hits, hits + false_alarms),
        recall=percent(hits, hits + misses),
        F1=percent(2 * hits, 2 * hits + false_alarms + misses),
        IoU=percent(hits, hits + false_alarms + misses),
    )


def pick_threshold(errors: np.ndarray) -> int:
    """The middle of the thresholds within 5% of the least error: steadier than the best."""
    good = np.flatnonzero(errors <= errors.min() * 1.05)
    return int(good[len(good) // 2])
