"""The empty road, as the median of recent frames."""

from collections import deque

import cv2
import numpy as np

SAMPLES = 9
# Samples start close together, so that traffic in the first frame soon drops out.
INTERVALS = (0.2, 1.5)
# A new light, a moved camera or a lorry: this share of the picture differs by this many levels.
UPHEAVAL_SHARE, UPHEAVAL_LEVELS = 0.4, 25
# A new light is accepted soon. Anything else gets time to pass.
LIGHT_SECONDS, PASSING_SECONDS = 1.0, 10.0
STRIDE = 8
# Someone who stands, and what they put down, stays out of the samples for this long.
HELD_OUT_SECONDS = 20.0


def median_image(images: list[np.ndarray]) -> np.ndarray:
    """The lower median. A sorting network on whole images is twenty times faster than NumPy's."""
    images = list(images)
    for turn in range(len(images)):
        for index in range(turn % 2, len(images) - 1, 2):
            pair = images[index : index + 2]
            images[index : index + 2] = cv2.min(*pair), cv2.max(*pair)
    return images[(len(images) - 1) // 2].copy()


def _only_relit(frame: np.ndarray, road: np.ndarray, differs: np.ndarray) -> bool:
    """Whether the road's pattern still shows where the frame `differs` from it."""
    small = (
        cv2.resize(x, differs.shape[::-1], interpolation=cv2.INTER_AREA) for x in (frame, road)
    )
    now, before = (cv2.Laplacian(x.sum(axis=2, dtype=np.float32), -1)[differs] for x in small)
    return (np.sign(now) * before).sum() > np.abs(before).sum() / 2


class Background:
    """Something new takes nearly half a minute to become part of `image`.

    `replaced` says that the newest `image` shows another view, not the last one in a new light.
    """

    image: np.ndarray

    def __init__(self) -> None:
        self.samples: deque[np.ndarray] = deque(maxlen=SAMPLES)
        self.started = self.due = self.last_calm = 0.0
        self.upset = self.replaced = False

    def _without_newcomers(self, frame: np.ndarray, time: float) -> np.ndarray:
        if len(self.samples) < SAMPLES:
            self.last_clear = np.full(frame.shape[:2], time)
            return frame
        differs = cv2.absdiff(frame, self.image).max(axis=2) > UPHEAVAL_LEVELS
        covered = cv2.dilate(differs.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool)
        self.last_clear[~covered] = time
        recent = covered & (time - self.last_clear < HELD_OUT_SECONDS)
        return np.where(recent[..., None], self.image, frame)

    def update(self, frame: np.ndarray, time: float) -> bool:
        """Returns whether `image` is new. While `upset`, the frame is not comparable with it."""
        restart, self.replaced = not self.samples, False
        if self.samples:
            difference = cv2.absdiff(frame[::STRIDE, ::STRIDE], self.image[::STRIDE, ::STRIDE])
            differs, lasted = difference.max(axis=2) > UPHEAVAL_LEVELS, time - self.last_calm
            self.upset = differs.mean() > UPHEAVAL_SHARE
            if self.upset and lasted > LIGHT_SECONDS:
                relit = _only_relit(frame, self.image, differs)
                self.replaced = not relit and lasted > PASSING_SECONDS
                restart = relit or self.replaced
        if restart:
            self.samples.clear()
            self.started, self.due, self.upset = time, time, False
        if not self.upset:
            self.last_calm = time
        if time < self.due or self.upset:
            return False
        self.samples.append(self._without_newcomers(frame, time))
        self.image = median_image(list(self.samples))
        self.due = time + float(np.clip((time - self.started) / 3, *INTERVALS))
        return True
