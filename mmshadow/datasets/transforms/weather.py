"""Changes of weather and light that are not changes of the scene."""

import cv2
import numpy as np
from mmengine.registry import TRANSFORMS

from mmshadow.datasets.synthetic.shadows import cast_shadow, occlusion
from mmshadow.datasets.synthetic.shapes import blend, smooth_noise
from mmshadow.datasets.transforms.photometric import ImageTransform
from mmshadow.processing.geometry import size_of


@TRANSFORMS.register_module()
class RandomRain(ImageTransform):
    """Streaks, and drops on the lens."""

    def change(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        size = size_of(image)
        fall = np.array([rng.uniform(-0.4, 0.4), 1]) * rng.uniform(6, 20)
        starts = rng.random((int(np.prod(size) * rng.uniform(2e-4, 2e-3)) + 1, 1, 2)) * size
        streaks = np.zeros(image.shape[:2], np.float32)
        cv2.polylines(streaks, np.hstack([starts, starts + fall]).astype(np.int32), False, 1.0)
        streaks = cv2.GaussianBlur(streaks, (3, 3), 0) * rng.uniform(0.2, 0.7)
        image = blend(image, np.full_like(image, 220), streaks)
        drops = (4 * (smooth_noise(size, rng.uniform(10, 24), rng) - 1.6)).clip(0, 1)
        return blend(image, cv2.blur(image, (11, 11)) * 1.1, drops)


@TRANSFORMS.register_module()
class RandomFog(ImageTransform):
    def change(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        density = rng.uniform(0.1, 0.45) + 0.06 * smooth_noise(size_of(image), 96, rng)
        return blend(image, np.full_like(image, rng.integers(150, 230)), density.clip(0, 1))


@TRANSFORMS.register_module()
class PassingShadow(ImageTransform):
    """A cast shadow that leaves the labels alone."""

    def change(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return cast_shadow(image, occlusion(size_of(image), rng), rng)
