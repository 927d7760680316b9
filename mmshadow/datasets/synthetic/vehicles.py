"""Rendered cars, vans and lorries, as a roadside camera sees them."""

from collections.abc import Sequence

import cv2
import numpy as np

from mmshadow.datasets.synthetic.objects import CANVAS, Sprite, random_colour, to_sprite
from mmshadow.datasets.synthetic.shapes import smooth_noise

SIDE = 2 * CANVAS
# Corners of a block, as indices into its four lower and four upper ones: the walls, then the top.
FACES = ((0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7), (4, 5, 6, 7))


def _block(
    ends: Sequence[float], half_width: float, levels: Sequence[float], taper: Sequence[float]
) -> np.ndarray:
    """Eight corners, along, across and up. The top is smaller by `taper` along and across."""
    return np.array(
        [
            (ends[end] + (1 - 2 * end) * top * taper[0], side * (half_width - top * taper[1]), z)
            for top, z in enumerate(levels)
            for end, side in ((0, -1), (1, -1), (1, 1), (0, 1))
        ]
    )


def _blocks(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The body and the cabin of a vehicle of length 1."""
    half, sill, waist = rng.uniform(0.17, 0.23), rng.uniform(0.04, 0.07), rng.uniform(0.17, 0.25)
    tall = rng.random() < 0.25
    ends = rng.uniform(-0.5, -0.45 if tall else -0.28), rng.uniform(0.18, 0.42 if tall else 0.3)
    roof = waist + rng.uniform(0.1, 0.3 if tall else 0.16)
    taper = rng.uniform(0.02, 0.07 if tall else 0.16), rng.uniform(0.01, 0.05)
    body = _block((-0.5, 0.5), half, (sill, waist), (0.03, 0.01))
    return body, _block(ends, half - 0.01, (waist, roof), taper)


def _patch(face: np.ndarray, across: Sequence[float], up: Sequence[float]) -> np.ndarray:
    """The part of a face between two shares of its width and two of its height."""
    u, v = np.array([[across[i], up[j]] for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]).T[..., None]
    return (1 - v) * ((1 - u) * face[0] + u * face[1]) + v * ((1 - u) * face[3] + u * face[2])


def _view(rng: np.random.Generator) -> np.ndarray:
    """Rows that give the image's x and y, and the way to the camera. Most traffic is end-on."""
    yaw = np.pi * rng.integers(2) + rng.normal(0, rng.choice([0.3, 1.2]))
    rise = rng.uniform(0.2, 1.2)
    towards = np.array([np.cos(yaw) * np.cos(rise), np.sin(yaw) * np.cos(rise), np.sin(rise)])
    right = np.array([-np.sin(yaw), np.cos(yaw), 0])
    return np.array([right, np.cross(right, towards), towards])


def rendered_vehicle(side: float, rng: np.random.Generator) -> Sprite:
    """Two lit blocks with windows, lamps and wheels, on their own shadow."""
    canvas, view, (body, cabin) = np.zeros((SIDE, SIDE, 4), np.uint8), _view(rng), _blocks(rng)
    sun = np.array([*rng.normal(0, rng.uniform(0.1, 0.9), 2), 1])
    paint = random_colour(rng) if rng.random() < 0.5 else np.full(3, rng.uniform(20, 255))
    glass, dark = np.full(3, rng.uniform(8, 70)), np.full(3, rng.uniform(3, 30))

    def fill(corners: np.ndarray, colour: np.ndarray, alpha: float = 255) -> None:
        outline = cv2.convexHull(np.int32(SIDE * (0.5 + 0.62 * corners @ view[:2].T)))
        cv2.fillConvexPoly(canvas, outline, (*colour.clip(0, 255).tolist(), alpha))

    corners = np.vstack([body, cabin])
    fill(corners - corners[:, 2:] * sun, dark, rng.uniform(60, 230))
    fill(body * (1.02, 1.08, 0), dark, 235)
    fill(body * (0.8, 1, 1) - (0, 0, body[0, 2]), dark)
    for block in (body, cabin):
        for index, face in enumerate(block[np.array(FACES)]):
            normal = np.cross(face[1] - face[0], face[3] - face[0])
            if normal @ view[2] <= 0:
                continue
            lit = normal @ sun / np.linalg.norm(normal) / np.linalg.norm(sun)
            fill(face, paint * (0.65 + 0.45 * max(lit, -0.3)) + rng.uniform(0, 35) * (index == 4))
            if block is cabin and index < 4:
                fill(_patch(face, (0.06, 0.94), (0.08, 0.92)), glass * rng.uniform(0.6, 1.8))
            elif block is body and index in (1, 3):
                lamp = np.array([230, 235, 240] if index == 1 else [30, 30, 150]) * rng.random()
                fill(_patch(face, (0.3, 0.7), (0.3, rng.uniform(0.4, 0.8))), dark)
                for across in ((0.03, 0.24), (0.76, 0.97)):
                    fill(_patch(face, across, (0.5, 0.82)), lamp)
            elif block is body and index < 4:
                for across in ((0.1, 0.26), (0.72, 0.88)):
                    fill(_patch(face, across, (-0.35, 0.5)), dark)
    source = cv2.resize(cv2.medianBlur(canvas, 5), (CANVAS, CANVAS), interpolation=cv2.INTER_AREA)
    sheen = 1 + rng.uniform(0.03, 0.2) * smooth_noise((CANVAS, CANVAS), rng.uniform(3, 12), rng)
    source[..., :3] = (source[..., :3] * sheen[..., None]).clip(0, 255)
    return to_sprite(source, side, rng, tilt=8)
