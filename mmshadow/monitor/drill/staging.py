"""Where a recording's lanes are, and an object lying in one of them."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmshadow.io.frames import Frame
from mmshadow.monitor.drill.objects import random_object
from mmshadow.monitor.pixels import Box, distance, edges, over, square
from mmshadow.monitor.region import Region, region_mask
from mmshadow.monitor.steadying import Steadier, empty_road
from mmshadow.processing.geometry import resize, resize_labels, size_of

WIDTH = 480
TRAFFIC_LEVELS = 25
# An object that differs from the road by fewer levels is not there to be seen.
MIN_CONTRAST = 20
SLIDE_SECONDS = 0.5
# A stage is made of frames this far apart, from this long around its moment.
SAMPLE_SECONDS, STAGE_SECONDS = 0.5, 10.0
TRIES, MIN_LANE_PIXELS = 20, 100


def _traffic(frame: np.ndarray, road: np.ndarray) -> np.ndarray:
    moved = over(distance(frame, road), TRAFFIC_LEVELS)
    return cv2.morphologyEx(
        cv2.morphologyEx(moved, cv2.MORPH_OPEN, square(3)), cv2.MORPH_CLOSE, square(7)
    )


def _lanes(road: np.ndarray, busy: np.ndarray, watched: np.ndarray) -> np.ndarray:
    """Where traffic passes over the road's surface. Leaves and queues move too, but are rough."""
    smooth = watched & (cv2.medianBlur(edges(road), 11) < TRAFFIC_LEVELS / 2)
    passed = smooth & (busy > 0) & (busy < 0.4)
    if passed.sum() < MIN_LANE_PIXELS:
        return smooth if smooth.sum() >= MIN_LANE_PIXELS else watched
    surface = cv2.medianBlur(road, 11).astype(int)
    paved = np.abs(surface - np.median(surface[passed], axis=0)).max(axis=2) < 1.5 * TRAFFIC_LEVELS
    lanes = cv2.morphologyEx((passed & paved).view(np.uint8), cv2.MORPH_OPEN, square(5)) > 0
    return lanes if lanes.sum() >= MIN_LANE_PIXELS else passed


def _shrunk(image: np.ndarray) -> np.ndarray:
    width, height = size_of(image)
    return resize(image, (WIDTH, round(height * WIDTH / width))) if width > WIDTH else image


@dataclass(frozen=True)
class Drop:
    """`box` is on the stage's road, in the frame's pixels. `sprite` is from `random_object`."""

    box: Box
    sprite: np.ndarray
    thrown_from: np.ndarray

    def at(self, seconds: float) -> Box:
        """It slides to a halt, which it reaches at 0 seconds."""
        x, y = self.box[:2] + self.thrown_from * (min(seconds, 0) / SLIDE_SECONDS) ** 2
        return max(0, round(x)), max(0, round(y)), *self.box[2:]


class Stage:
    """The empty road of some frames, which may be shrunk, and the lanes in it."""

    def __init__(self, frames: Sequence[np.ndarray], region: np.ndarray) -> None:
        (self.road, frames), self.size = empty_road(frames), size_of(region)
        self.frame = self.road
        self.scale = self.size[0] / self.road.shape[1]
        self._steadier = Steadier()
        self._busy = np.mean([_traffic(frame, self.road) > 0 for frame in frames], axis=0)
        self.lanes = _lanes(self.road, self._busy, resize_labels(region, size_of(self.road)) > 0)

    def follow(self, frame: np.ndarray) -> None:
        """Find the camera's shake and the traffic in the frame that comes next."""
        if frame is self.frame:
            return
        self.frame = frame
        self._traffic = _traffic(
            self._steadier(resize(frame, size_of(self.road)), self.road), self.road
        )
        _, labels, stats, _ = cv2.connectedComponentsWithStats(self._traffic)
        self._bottoms = np.append(0, stats[1:, 1] + stats[1:, 3])[labels]

    def _on_road(self, box: Box) -> tuple[slice, slice]:
        x, y, width, height = (round(value / self.scale) for value in box)
        return np.s_[y : y + max(1, height), x : x + max(1, width)]

    def place(self, side: float, cutouts: Sequence[Path], rng: np.random.Generator) -> Drop | None:
        """An object in plain sight, in a lane, on the place of a few that has least traffic now."""
        rows, columns = np.nonzero(self.lanes)
        # A dim scene lights its objects dimly.
        light = min(1.0, np.percentile(self.road[::4, ::4], 90) / 180)
        found = []
        for _ in range(TRIES):
            sprite = random_object(side, cutouts, rng)
            sprite[..., :3] *= light
            spot, (width, height) = rng.integers(len(rows)), size_of(sprite)
            x = np.clip(columns[spot] * self.scale - width / 2, 2, self.size[0] - width - 2)
            y = np.clip(rows[spot] * self.scale - height / 2, 2, self.size[1] - height - 2)
            box = int(x), int(y), width, height
            if min(x, y) < 0:
                continue
            window = self._on_road(box)
            ground = resize(self.road[window], (width, height))
            change = np.abs(sprite[..., :3] - ground * sprite[..., 3:]).max(axis=2)
            on_lane = self.lanes[window][self.lanes[window].shape[0] // 2 :].mean()
            if change.sum() >= MIN_CONTRAST * sprite[..., 3].sum():
                traffic = (self._traffic[window] > 0).mean() + max(
                    0, self._busy[window].mean() - 0.15
                )
                found.append(
                    (traffic + max(0, 0.5 - on_lane), Drop(box, sprite, rng.normal(0, side, 2)))
                )
                if found[-1][0] == 0:
                    break
        return min(found, key=lambda entry: entry[0])[1] if found else None

    def in_frame(self, box: Box) -> list[float]:
        return (self._steadier.in_frame(np.divide(box, self.scale)) * self.scale).tolist()

    def _in_front(self, box: Box) -> np.ndarray:
        """Traffic that reaches lower in the picture than the object is nearer, and hides it."""
        window = self._on_road(box)
        nearer = self._bottoms[window] > window[0].stop
        return resize(nearer.astype(np.float32), box[2:]) if nearer.size else np.zeros(box[:1:-1])

    def hides(self, drop: Drop) -> bool:
        return bool(np.average(self._in_front(drop.box), weights=drop.sprite[..., 3]) > 0.25)

    def paste(self, drop: Drop, seconds: float, rng: np.random.Generator) -> np.ndarray:
        """The frame with the object, which shakes, dims and is noisy as the picture is."""
        box = drop.at(seconds)
        sprite = drop.sprite * (1 - self._in_front(box))[..., None]
        sprite[..., :3] *= self._steadier.gain
        sprite[..., :3] += rng.normal(0, 2, sprite[..., :3].shape) * sprite[..., 3:]
        x, y, width, height = self.in_frame(box)
        left, top = max(0, int(x)), max(0, int(y))
        frame = self.frame.copy()
        ground = frame[top : top + round(height) + 1, left : left + round(width) + 1]
        if ground.size:
            shift = np.array([[1, 0, x - left], [0, 1, y - top]], float)
            sprite = cv2.warpAffine(sprite, shift, size_of(ground))
            ground[:] = (sprite[..., :3] + ground * (1 - sprite[..., 3:])).clip(0, 255)
        return frame


class Stages:
    """The stage at each moment of a recording, whose light and queues change. It reads ahead."""

    def __init__(self, frames: Iterator[Frame], region: Region | None) -> None:
        self._frames, self._region = frames, region
        self._samples: deque[np.ndarray] = deque(maxlen=round(2 * STAGE_SECONDS / SAMPLE_SECONDS))
        self._sampled = self._made = -math.inf

    def at(self, time: float) -> Stage:
        if time > self._made + STAGE_SECONDS / 2:
            while self._sampled < time + STAGE_SECONDS and (frame := next(self._frames, None)):
                if frame.time >= max(self._sampled + SAMPLE_SECONDS, time - STAGE_SECONDS):
                    self._sampled, self._size = frame.time, size_of(frame.image)
                    self._samples.append(_shrunk(frame.image))
            alike = [x for x in self._samples if x.shape == self._samples[-1].shape]
            self._stage, self._made = Stage(alike, region_mask(self._region, self._size)), time
        return self._stage
