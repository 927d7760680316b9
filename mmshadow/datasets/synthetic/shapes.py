"""Random outlines and textures."""

import cv2
import numpy as np

from mmshadow.processing.geometry import Size


def smooth_noise(size: Size, cell: float, rng: np.random.Generator) -> np.ndarray:
    """About unit-normal noise whose features are `cell` pixels wide."""
    grid = rng.standard_normal((int(size[1] / cell) + 2, int(size[0] / cell) + 2), np.float32)
    return cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC)


def texture(size: Size, colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A float32 BGR surface around `colour`: grain, blotches and sometimes stripes."""
    shade = 1 + rng.uniform(0, 0.12) * smooth_noise(size, rng.uniform(1, 3), rng)
    shade += rng.uniform(0, 0.12) * smooth_noise(size, rng.uniform(6, 40), rng)
    if rng.random() < 0.3:
        rows, columns = np.ogrid[: size[1], : size[0]]
        waves = np.sin(rows * rng.uniform(-0.6, 0.6) + columns * rng.uniform(-0.6, 0.6))
        shade += rng.uniform(-0.3, 0.3) * (waves > 0.7)
    return shade[..., None] * colour.astype(np.float32)


def outline(size: Size, radius: float, centre: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A 0/255 mask of a box, an ellipse or an irregular polygon."""
    kind = rng.integers(3)
    if kind == 0:
        angles, reach = np.pi * (np.arange(4) / 2 + 0.25), rng.uniform(1.0, 1.3, 4)
    elif kind == 1:
        angles, reach = np.linspace(0, 2 * np.pi, 32, endpoint=False), np.ones(32)
    else:
        count = rng.integers(5, 12)
        angles = 2 * np.pi * (np.arange(count) + rng.uniform(-0.3, 0.3, count)) / count
        reach = rng.uniform(0.6, 1.2, count)
    points = np.column_stack([np.cos(angles), rng.uniform(0.35, 1) * np.sin(angles)])
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), radius)[:, :2]
    corners = np.rint((points * reach[:, None]) @ turn.T + centre).astype(np.int32)
    return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [corners], 255)


def limbs(size: Size, length: float, centre: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A 0/255 mask of joined strokes, like the shadow of a figure, a pole or a branch."""
    mask = np.zeros(size[::-1], np.uint8)
    joints, heading = [centre], rng.uniform(0, 2 * np.pi)
    for count in range(rng.integers(1, 7)):
        start, angle = joints[rng.integers(len(joints))], heading + rng.normal(0, 0.7)
        joints.append(
            start + length * rng.uniform(0.4, 1) * np.array([np.cos(angle), np.sin(angle)])
        )
        width = max(2, round(length * rng.uniform(0.06, 0.4) / (1 + count / 3)))
        cv2.line(mask, start.astype(int).tolist(), joints[-1].astype(int).tolist(), 255, width)
    return mask


def blend(under: np.ndarray, over: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """`over` where the HxW float32 `alpha` is 1, as uint8."""
    return cv2.blendLinear(over.clip(0, 255).astype(np.uint8), under, alpha, 1 - alpha)
