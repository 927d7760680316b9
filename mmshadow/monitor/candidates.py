"""Finding what has come to rest on the road, which is all that the network is asked about."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mmshadow.monitor.pixels import (
    Box,
    Window,
    area,
    box_of,
    grow,
    over,
    square,
    strongest,
    touching,
    window_around,
)
from mmshadow.monitor.scene import STAY_SECONDS, TICKS, Scene
from mmshadow.monitor.signs import is_bare, is_outlined
from mmshadow.processing.geometry import resize, size_of

# Pieces this close together are one thing.
GAP = 2
MIN_VISIBLE = 0.7
# Remains are renewed if this share of their pixels may remember what has left.
MIN_STALE = 0.25
YOUNG_SECONDS = 3.0
# A part of a blob is judged by itself from this many pixels, up to this share of the blob.
MIN_PART, MAX_PART_SHARE = 40, 0.5

Blob = tuple[Window, np.ndarray]


@dataclass(frozen=True)
class Candidate:
    """`mask` lies in `window`, which also holds the surroundings."""

    box: Box
    window: Window
    mask: np.ndarray

    @property
    def side(self) -> int:
        return max(self.box[2:])

    def postpone(self, scene: Scene, seconds: float) -> None:
        due, age = scene.due[self.window], scene.age[self.window]
        cv2.add(age, round(seconds * TICKS), due, self.mask)


def _blobs(pixels: np.ndarray, min_side: float) -> Iterator[Blob]:
    """Each blob in a window with its surroundings, largest first."""
    joined = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, square(2 * GAP + 1))
    outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True):
        box = cv2.boundingRect(outline)
        if max(box[2:]) >= min_side:
            window = window_around(box, max(*box[2:], 16))
            mask, corner = np.zeros_like(pixels[window]), (-window[1].start, -window[0].start)
            cv2.drawContours(mask, [outline], 0, 255, cv2.FILLED, offset=corner)
            yield window, mask & pixels[window]


def _parts(scene: Scene, window: Window, mask: np.ndarray, min_side: float) -> Iterator[Blob]:
    """The small parts of a blob that came all at once, and look like things of their own.

    A drop may touch a queue, a shadow or a wet patch, and would be lost in a view of the whole.
    """
    most, ages = MAX_PART_SHARE * area(mask), scene.age[window]
    if most <= MIN_PART:
        return
    counts = np.bincount(ages[mask > 0])[scene.hold :]
    for age in (np.flatnonzero(counts >= MIN_PART) + scene.hold).tolist():
        together = np.zeros_like(scene.standing)
        own = mask & cv2.inRange(ages, age, age)
        together[window] = cv2.morphologyEx(own, cv2.MORPH_OPEN, square(3))
        for around, part in _blobs(together, min_side):
            if MIN_PART <= area(part) < most and is_outlined(scene, around, part):
                yield around, part


def find_candidates(
    scene: Scene, free: np.ndarray, region: np.ndarray, min_side: float
) -> Iterator[Candidate]:
    """Blobs in sight that have lain for the hold and are due to be judged, largest first."""
    fresh = scene.standing & free & cv2.compare(scene.age, scene.due, cv2.CMP_GE)
    ripe = fresh & over(scene.age, scene.hold - 1)
    if cv2.countNonZero(ripe & region) < min_side:
        return
    blobs = (x for blob in _blobs(fresh, min_side) for x in (*_parts(scene, *blob, min_side), blob))
    for window, mask in blobs:
        size, old, visible, watched = (
            area(mask & x[window]) for x in (fresh, ripe, scene.visible, region)
        )
        if watched and old >= max(size / 2, 1.5 * min_side) and visible >= MIN_VISIBLE * size:
            yield Candidate(box_of(mask, window), window, mask)


def forget_first_traffic(scene: Scene, free: np.ndarray, min_side: float) -> None:
    """The first picture of the road holds slow vehicles. A drop would merge with their places."""
    if scene.seconds > YOUNG_SECONDS:
        return
    steady = over(scene.seen, TICKS / 3) & scene.visible & free
    for window, mask in _blobs(steady, min_side):
        if is_bare(scene, window, mask, free[window]):
            # A drop may have covered some of the same ground just now.
            colour = cv2.mean(scene.frame[window], mask)
            ground = ~over(strongest(cv2.absdiff(scene.still[window], colour)), scene.levels)
            covered = touching(ground & scene.changed[window], mask)
            scene.absorb(window, (grow(mask, 1) | covered) & free[window])
    # A median of a few frames also keeps specks of traffic, which a network takes for a thing.
    ground = resize(cv2.medianBlur(scene.road[::2, ::2], 7), size_of(scene.road))
    plain = ~over(strongest(cv2.absdiff(scene.frame, ground)), scene.levels)
    scene.absorb(np.s_[:, :], grow(steady, 1) & plain & free)


def renew_remains(scene: Scene, free: np.ndarray, min_side: float) -> None:
    """Start afresh on what stays behind where something larger has left.

    Its pixels remember the colours and the arrival of whoever put it down, for many seconds.
    """
    vacated = cv2.morphologyEx(over(scene.vacated, 0) & ~scene.changed, cv2.MORPH_OPEN, square(3))
    if not area(vacated):
        return
    stale = (over(scene.seen, TICKS / 2) & ~scene.visible) | over(scene.age, scene.hold + TICKS / 2)
    for window, mask in _blobs(over(scene.away, STAY_SECONDS * TICKS) & free, min_side):
        size, left = area(mask), vacated[window]
        if (
            area(left) > size
            and area(mask & stale[window]) > MIN_STALE * size
            and area(left & touching(grow(left, GAP), grow(mask, 1))) > size
        ):
            scene.renew(window, grow(mask, 1) & free[window])


def recall_remains(scene: Scene, before: np.ndarray, now: np.ndarray) -> None:
    """Where something has left, what stays behind is judged again: it may have been put down."""
    left = cv2.morphologyEx(before & ~now, cv2.MORPH_OPEN, square(5))
    if cv2.countNonZero(left):
        soon = cv2.min(scene.due, cv2.add(scene.age, TICKS))
        cv2.copyTo(soon, grow(left, 20), scene.due)
