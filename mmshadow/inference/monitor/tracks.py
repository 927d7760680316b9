"""One place on the road where something appeared."""

import enum

import cv2
import numpy as np

MARGIN = 8
SHAKE = 2
# Mean grey levels by which a still object's pixels may wander.
STILL_LEVELS = 14.0
LOCAL_DRIFT, SAME_PATTERN = 0.15, 0.8
# With its shadow, an object changes at most this many times its own area, by this many levels.
OWN_AREAS, CHANGED_LEVELS = 4, 25


def _light(pixels: np.ndarray) -> np.ndarray:
    return np.median(pixels.reshape(-1, 3), axis=0) + 1


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    one, other = (pixels - pixels.mean(axis=0) for pixels in (one, other))
    return float((one * other).sum() / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6))


class Sight(enum.Enum):
    OBJECT = enum.auto()
    HIDDEN = enum.auto()
    ROAD = enum.auto()


class Track:
    """Remembers how the place looked with the object and without it, in the network's pixels."""

    def __init__(self, blob: np.ndarray, frame: np.ndarray, road: np.ndarray, time: float) -> None:
        self.box = x, y, width, height = cv2.boundingRect(blob.view(np.uint8))
        self.window, self.vicinity = (
            np.s_[max(0, y - margin) : y + height + margin, max(0, x - margin) : x + width + margin]
            for margin in (MARGIN, 4 * MARGIN + max(width, height))
        )
        self.spot, self.road_nearby = blob[self.vicinity].copy(), road[self.vicinity].copy()
        self.mask = blob[self.window].copy()
        self.cover = cv2.dilate(self.mask.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool)
        self.object, self.road = (x[self.window].astype(np.float32) for x in (frame, road))
        self.contrast = float(np.abs(self.object - self.road)[self.mask].mean())
        self.gain, self.light = np.ones(3), _light(road[::16, ::16])
        self.since = self.last_seen = time
        self.seen_seconds = self.alone_seconds = self.road_seconds = self.score = 0.0

    def _distance(self, patch: np.ndarray, template: np.ndarray) -> float:
        """The mean difference on the object's pixels, at the best of a few small shifts."""
        rows, columns = np.nonzero(self.mask)
        step = 1 + len(rows) // 400
        rows, columns = rows[::step] + SHAKE, columns[::step] + SHAKE
        wanted = template[rows - SHAKE, columns - SHAKE] * self.gain
        padded = cv2.copyMakeBorder(patch, *[SHAKE] * 4, cv2.BORDER_REPLICATE)
        down, across = np.mgrid[-SHAKE : SHAKE + 1, -SHAKE : SHAKE + 1].reshape(2, -1, 1)
        return float(np.abs(padded[rows + down, columns + across] - wanted).mean(axis=(1, 2)).min())

    def look(self, frame: np.ndarray) -> Sight:
        patch = frame[self.window]
        to_object, to_road = (self._distance(patch, x) for x in (self.object, self.road))
        if to_object < min(to_road, max(STILL_LEVELS, 0.25 * self.contrast)):
            return Sight.OBJECT
        if to_road < min(to_object, max(STILL_LEVELS, 0.4 * self.contrast)):
            return Sight.ROAD
        return Sight.HIDDEN

    def probability(self, probabilities: np.ndarray) -> float:
        return float(probabilities[self.window][self.mask].mean())

    def alone(self, frame: np.ndarray) -> bool:
        """Whether it is a thing of its own, and not part of a person or a vehicle."""
        road = cv2.transform(self.road_nearby, np.diag(self.gain))
        difference = cv2.cvtColor(cv2.absdiff(frame[self.vicinity], road), cv2.COLOR_BGR2GRAY)
        # Opening takes away the thin lines that a shaking camera leaves along edges.
        changed = cv2.morphologyEx(
            (difference > CHANGED_LEVELS).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
        )
        blobs = cv2.connectedComponents(changed | self.spot)[1]
        return (blobs == blobs[self.spot][0]).sum() <= OWN_AREAS * self.spot.sum()

    def explains(self, box: tuple[int, ...]) -> bool:
        """Whether a blob in this box is the same object. A much larger one is not."""
        own, other = np.reshape([self.box, box], (2, 2, 2))
        near = SHAKE + 1
        first, end = own[0] - near, own.sum(axis=0) + near
        shared = np.minimum(end, other.sum(axis=0)) - np.maximum(first, other[0])
        return shared.clip(0).prod() >= other[1].prod() / OWN_AREAS

    def restore_road(self, background: np.ndarray, *, replaced: bool) -> None:
        """Keep the object out of the background, following the light on the road around it."""
        patch, around, light = background[self.window], ~self.cover, _light(background[::16, ::16])
        self.gain, self.light = self.gain * (1 if replaced else light / self.light), light
        if around.any():
            local = _light(patch[around]) / _light(self.road[around])
            # A jump that only this place shows is a shadow if the road's pattern shows through it,
            # and otherwise a vehicle standing there.
            drifted = np.abs(local / self.gain - 1).max() < LOCAL_DRIFT
            if drifted or _correlation(patch[around], self.road[around]) > SAME_PATTERN:
                self.gain = local
        patch[self.cover] = (self.road[self.cover] * self.gain).clip(0, 255)
