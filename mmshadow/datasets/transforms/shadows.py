"""Rendered shadows on real photos."""

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from mmshadow.datasets.base import Sample
from mmshadow.datasets.synthetic.shadows import cast_shadow, occlusion, paint_surface
from mmshadow.datasets.transforms.pixels import random_generator
from mmshadow.processing.geometry import size_of


@TRANSFORMS.register_module()
class CastShadows(BaseTransform):
    """Casts a shadow with chance `prob`, and first paints a dark decoy with chance `decoy_prob`."""

    def __init__(self, *, prob: float = 0.5, decoy_prob: float = 0.2) -> None:
        self.prob, self.decoy_prob = prob, decoy_prob

    def transform(self, sample: Sample) -> Sample:
        rng = random_generator()
        image, mask = sample["img"], sample["gt_seg_map"].copy()
        if rng.random() < self.decoy_prob:
            image, alpha = paint_surface(image, rng)
            mask[alpha > 0.5] = 0
        if rng.random() < self.prob:
            blocked = occlusion(size_of(image), rng)
            # What is in shadow already has no direct light to lose.
            lit = cv2.GaussianBlur((mask != 1).astype(np.float32), (0, 0), 1)
            image = cast_shadow(image, blocked * lit, rng)
            mask[(blocked > 0.5) & (mask == 0)] = 1
        sample.update(img=image, gt_seg_map=mask)
        return sample
