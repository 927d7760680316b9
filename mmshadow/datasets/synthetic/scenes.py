"""Whole made-up data sets, so that the demos and the tests need no data."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from mmshadow.datasets.synthetic.objects import random_sprite
from mmshadow.datasets.synthetic.shadows import render_ground, render_scene
from mmshadow.datasets.synthetic.shapes import texture
from mmshadow.io.images import write_image
from mmshadow.io.video import VideoWriter
from mmshadow.processing.geometry import Size


def write_shadows(root: Path, *, train: int, test: int, size: Size = (128, 128)) -> None:
    rng = np.random.default_rng(0)
    for split, count in (("train", train), ("test", test)):
        for index in range(count):
            image, mask = render_scene(size, rng)
            write_image(root / split / "images" / f"{index}.jpg", image)
            write_image(root / split / "masks" / f"{index}.png", mask * 255)


class Road:
    """A fixed view of a road with cars driving down it."""

    def __init__(self, size: Size, rng: np.random.Generator) -> None:
        self.ground = render_ground(size, rng)
        self.lanes = (np.linspace(0.15, 0.85, 3) * size[0]).astype(int).tolist()
        self.speeds, self.starts = rng.uniform(2, 6, 3), rng.uniform(0, 2 * size[1], 3)
        self.paints = rng.integers(30, 255, (3, 3)).tolist()

    def frame(self, number: int) -> np.ndarray:
        image = self.ground.copy()
        tops = ((self.starts + number * self.speeds) % (2 * len(image)) - 48).astype(int).tolist()
        for x, y, paint in zip(self.lanes, tops, self.paints, strict=True):
            cv2.rectangle(image, (x - 12, y), (x + 12, y + 46), paint, cv2.FILLED)
            for window in (y + 6, y + 30):
                cv2.rectangle(image, (x - 9, window), (x + 9, window + 7), (25, 20, 20), cv2.FILLED)
        return image


def write_drops(root: Path, *, train: int, test: int, size: Size = (160, 128)) -> None:
    """`train` videos without drops, and `test` labelled pairs of other roads."""
    rng = np.random.default_rng(0)
    for index in range(train):
        road = Road(size, rng)
        with closing(VideoWriter(root / "roads" / "train" / f"{index}.mp4", 25)) as video:
            for number in range(60):
                video.write(road.frame(number))
    for index in range(test):
        road, sprite = Road(size, rng), random_sprite(rng.uniform(14, 28), (), rng)
        earlier, later, label = road.frame(0), road.frame(16), np.zeros(size[::-1], np.uint8)
        window = sprite.random_window(label.shape, rng)
        later[window], label[window] = sprite.over(later[window]), 255 * (sprite.alpha > 0.5)
        for folder, image in (("A", earlier), ("B", later), ("label", label)):
            write_image(root / "pairs" / "test" / folder / f"{index}.png", image)


def _draw_figure(image: np.ndarray, x: int, y: int, height: int, colour: list[int]) -> None:
    unit = max(1, height // 8)
    cv2.circle(image, (x, y + unit), unit, colour, cv2.FILLED)
    cv2.rectangle(image, (x - unit, y + 2 * unit), (x + unit, y + 5 * unit), colour, cv2.FILLED)
    for side in (-1, 1):
        cv2.line(image, (x, y + 5 * unit), (x + side * unit, y + height - unit // 2), colour, unit)


def write_pedestrians(root: Path, *, train: int, test: int, size: Size = (160, 128)) -> None:
    """Warm figures by day and by night, with YOLO labels. A name ends in D or N."""
    rng = np.random.default_rng(0)
    for split, count in (("train", train), ("test", test)):
        for index in range(count):
            visible = render_ground(size, rng)
            thermal = (
                texture(size, np.full(3, rng.uniform(40, 90)), rng).clip(0, 255).astype(np.uint8)
            )
            rows = []
            for _ in range(rng.integers(1, 4)):
                height = int(rng.integers(24, size[1] // 2))
                x, y = int(rng.integers(12, size[0] - 12)), int(rng.integers(size[1] - height))
                _draw_figure(visible, x, y, height, rng.integers(20, 200, 3).tolist())
                _draw_figure(thermal, x, y, height, [int(rng.integers(140, 240))] * 3)
                box = np.array([x, y + height / 2, 0.4 * height, height]) / np.tile(size, 2)
                rows.append("0 " + " ".join(f"{value:.5f}" for value in box) + "\n")
            name = f"{index}{'DN'[index % 2]}"
            write_image(
                root / split / "visible" / f"{name}.jpg", visible // (12 if index % 2 else 1)
            )
            write_image(root / split / "thermal" / f"{name}.jpg", thermal)
            (root / split / "labels").mkdir(exist_ok=True)
            (root / split / "labels" / f"{name}.txt").write_text("".join(rows))
