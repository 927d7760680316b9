"""Labels from nothing: objects pasted into frame pairs, and a camera that shakes between them."""

from collections.abc import Sequence

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from mmshadow.datasets.base import Sample
from mmshadow.datasets.synthetic.objects import random_sprite
from mmshadow.datasets.transforms.geometric import log_uniform, warp
from mmshadow.datasets.transforms.pixels import get_images, random_generator, set_images
from mmshadow.io.labels import CHANGED, IN_EARLIER, IN_LATER
from mmshadow.processing.geometry import size_of

# An object that differs from the road by fewer grey levels is not there to be seen.
MIN_CONTRAST = 14
APPEARED, STAYED, LEFT = CHANGED | IN_LATER, IN_EARLIER | IN_LATER, CHANGED | IN_EARLIER


@TRANSFORMS.register_module()
class PasteObjects(BaseTransform):
    """Pastes objects into the later frame, both frames or the earlier one.

    Those in both are no change, so a model cannot get by with spotting the paste.

    Args:
        count: The least and the most objects in a pair.
        side: The range of an object's longer side, in pixels.
        chances: The chances of later only, both, and earlier only.
    """

    def __init__(
        self,
        *,
        count: Sequence[int] = (0, 3),
        side: Sequence[float] = (12, 64),
        chances: Sequence[float] = (0.6, 0.25, 0.15),
    ) -> None:
        self.count, self.side, self.chances = count, side, chances

    def transform(self, sample: Sample) -> Sample:
        rng = random_generator()
        images, labels = get_images(sample), sample["gt_seg_map"].copy()
        for _ in range(rng.integers(self.count[0], self.count[1] + 1)):
            sprite = random_sprite(log_uniform(rng, *self.side), sample.get("cutouts", ()), rng)
            room = np.subtract(labels.shape, sprite.alpha.shape)
            if (room < 0).any():
                continue
            corner = rng.integers(room + 1)
            window = tuple(map(slice, corner, corner + sprite.alpha.shape))
            kind = rng.choice([APPEARED, STAYED, LEFT], p=self.chances)
            targets = [
                x for x, bit in zip(images, (IN_EARLIER, IN_LATER), strict=True) if kind & bit
            ]
            solid = sprite.alpha > 0.5
            if labels[window].any() or not solid.any():
                continue
            contrast = cv2.absdiff(sprite.colours, targets[-1][window])[solid].max(axis=1).mean()
            if contrast >= MIN_CONTRAST:
                for image in targets:
                    image[window] = sprite.over(image[window])
                labels[window][solid] = kind
        sample["gt_seg_map"] = labels
        return set_images(sample, images)


@TRANSFORMS.register_module()
class ShiftImage(BaseTransform):
    """Moves one image of a pair: camera shake, or two cameras that are out of line.

    Labels stay with the other image, except for the objects of the earlier frame.
    """

    def __init__(self, *, image: int = 0, pixels: float = 4.0, prob: float = 0.3) -> None:
        self.image, self.pixels, self.prob = image, pixels, prob

    def transform(self, sample: Sample) -> Sample:
        rng = random_generator()
        if rng.random() >= self.prob:
            return sample
        images = get_images(sample)
        size = size_of(images[0])
        shift = rng.uniform(-self.pixels, self.pixels, 2) * rng.random()
        matrix = np.column_stack([np.eye(2), shift])
        images[self.image] = warp(images[self.image], matrix, size, border=cv2.BORDER_REFLECT)
        if sample.get("objects_known") and self.image == 0:
            labels = sample["gt_seg_map"]
            earlier = np.where(labels & IN_EARLIER, labels & LEFT, 0).astype(np.uint8)
            later = np.where(labels & IN_LATER, labels & APPEARED, 0).astype(np.uint8)
            moved = warp(earlier, matrix, size, border=cv2.BORDER_REFLECT, labels=True)
            sample["gt_seg_map"] = later | moved
        return set_images(sample, images)
