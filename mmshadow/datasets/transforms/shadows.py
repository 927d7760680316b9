"""Rendered shadows on real photos."""

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from mmshadow.datasets.base import Sample
from mmshadow.datasets.synthetic.shadows import (
    cast_shadow,
    occlusion,
    random_material,
    surface_outline,
)
from mmshadow.datasets.synthetic.shapes import blend
from mmshadow.datasets.transforms.geometric import RandomWarp
from mmshadow.datasets.transforms.pixels import random_generator
from mmshadow.processing.geometry import size_of


@TRANSFORMS.register_module()
class CastShadows(BaseTransform):
    """Casts a shadow with chance `prob`, over up to two decoys with chance `decoy_prob` each.

    A decoy is another material, rendered or from another photo: darker, perhaps, but not shadow.
    """

    def __init__(self, *, prob: float = 0.5, decoy_prob: float = 0.3) -> None:
        self.prob, self.decoy_prob = prob, decoy_prob

    def _decoy(self, sample: Sample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        size = size_of(sample["img"])
        if "dataset" not in sample or rng.random() < 0.5:
            return random_material(size, rng), np.zeros(size[::-1], np.uint8)
        other = sample["dataset"].read(rng.integers(len(sample["dataset"])))
        other = RandomWarp(size=size, zoom=(1.5, 3.5), rotate=180)(other)
        return other["img"] * np.float32(rng.uniform(0.55, 1)), other["gt_seg_map"]

    def transform(self, sample: Sample) -> Sample:
        rng = random_generator()
        image, mask = sample["img"], sample["gt_seg_map"].copy()
        for _ in range(rng.binomial(2, self.decoy_prob)):
            (surface, its_mask), alpha = (
                self._decoy(sample, rng),
                surface_outline(size_of(image), rng),
            )
            image, mask = blend(image, surface, alpha), np.where(alpha > 0.5, its_mask, mask)
        if rng.random() < self.prob:
            blocked = occlusion(size_of(image), rng)
            # What is in shadow already has no direct light to lose.
            lit = cv2.GaussianBlur((mask != 1).astype(np.float32), (0, 0), 1)
            image = cast_shadow(image, blocked * lit, rng)
            mask[(blocked > 0.5) & (mask == 0)] = 1
        sample.update(img=image, gt_seg_map=mask)
        return sample
