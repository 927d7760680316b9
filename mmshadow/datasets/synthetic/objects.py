"""Small objects, and pasting them into a frame."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mmshadow.datasets.synthetic.shapes import blend, limbs, outline, smooth_noise, texture
from mmshadow.io.images import read_pixels, to_eight_bits
from mmshadow.processing.geometry import fit_inside, resize, size_of

CANVAS = 64
MARGIN = 4


@functools.lru_cache(1024)
def _read_cutout(path: str) -> np.ndarray:
    pixels = to_eight_bits(read_pixels(path))
    return resize(pixels, fit_inside(size_of(pixels), (CANVAS, CANVAS)))


def _random_colour(rng: np.random.Generator) -> np.ndarray:
    return (rng.uniform(15, 235) * np.exp(rng.normal(0, rng.uniform(0, 0.5), 3))).clip(0, 250)


def _generated(rng: np.random.Generator) -> np.ndarray:
    size, centre = (CANVAS, CANVAS), np.full(2, CANVAS / 2)
    alpha = outline(size, rng.uniform(14, 24), centre, rng)
    for _ in range(rng.integers(3) * (rng.random() < 0.5)):
        alpha |= limbs(size, 22, centre + rng.uniform(-8, 8, 2), rng)
    colours = texture(size, _random_colour(rng), rng)
    for _ in range(rng.integers(3)):
        part = smooth_noise(size, rng.uniform(10, 40), rng) > rng.uniform(0, 1)
        colours[part] = texture(size, _random_colour(rng), rng)[part]
    colours *= 1 + rng.uniform(0, 0.3) * smooth_noise(size, rng.uniform(6, 30), rng)[..., None]
    return np.dstack([colours.clip(0, 255).astype(np.uint8), alpha])


def _recoloured(cutout: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    colours = cutout[..., rng.permutation(3)].astype(np.float32)
    mean = colours[cutout[..., 3] > 127].mean(axis=0)
    base = _random_colour(rng) if rng.random() < 0.7 else mean
    colours = base + (colours - mean) * rng.uniform(0.7, 2)
    return np.dstack([colours.clip(0, 255).astype(np.uint8), cutout[..., 3]])


@dataclass
class Sprite:
    """An object at its final size: BGR `colours`, and `alpha` and contact `shade` from 0 to 1."""

    colours: np.ndarray
    alpha: np.ndarray
    shade: np.ndarray

    def over(self, ground: np.ndarray) -> np.ndarray:
        shaded = (ground * (1 - self.shade[..., None])).astype(np.uint8)
        return blend(shaded, self.colours, self.alpha)


def random_sprite(side: float, cutouts: Sequence[str], rng: np.random.Generator) -> Sprite:
    """A cut-out or a generated shape whose longer side is `side` pixels."""
    if cutouts and rng.random() < 0.4:
        source = _recoloured(_read_cutout(cutouts[int(rng.integers(len(cutouts)))]), rng)
    else:
        source = _generated(rng)
    turn = cv2.getRotationMatrix2D(np.divide(size_of(source), 2), rng.normal(0, 25), 1)
    turn[:, 2] += CANVAS / 4
    source = cv2.warpAffine(source, turn, (CANVAS * 3 // 2,) * 2)[:, :: rng.choice([-1, 1])]
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(source[..., 3]))
    shape = np.array([width, height]) * rng.uniform(0.8, 1.25, 2)
    size = np.maximum(3, np.rint(shape * side / shape.max())).astype(int).tolist()
    source = cv2.resize(source[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)

    colours = cv2.copyMakeBorder(source[..., :3], *[MARGIN] * 4, cv2.BORDER_REPLICATE)
    alpha = np.pad(source[..., 3], MARGIN).astype(np.float32) / 255
    blur = rng.uniform(0.3, 1.2)
    colours, alpha = (cv2.GaussianBlur(x, (0, 0), blur) for x in (colours, alpha))
    shade = np.roll(
        cv2.GaussianBlur(alpha, (0, 0), 1.2), (rng.integers(3), rng.integers(-2, 3)), (0, 1)
    )
    return Sprite(colours, alpha, shade * rng.uniform(0, 0.5) * (rng.random() < 0.6))
