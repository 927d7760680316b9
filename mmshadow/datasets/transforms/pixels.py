"""A sample's `img` holds one BGR image, or two stacked as six channels."""

from collections.abc import Sequence

import cv2
import numpy as np

from mmshadow.datasets.base import Sample
from mmshadow.processing.geometry import unstack


def get_images(sample: Sample) -> list[np.ndarray]:
    return unstack(sample["img"])


def set_images(sample: Sample, images: Sequence[np.ndarray]) -> Sample:
    sample["img"] = images[0] if len(images) == 1 else cv2.merge(images)
    sample["img_shape"] = images[0].shape[:2]
    return sample


def random_generator() -> np.random.Generator:
    """A generator drawn from NumPy's global state, which is what OpenMMLab seeds."""
    return np.random.default_rng(np.random.randint(2**31))
