"""The empty road, as the median of recent frames."""

from collections import deque

import cv2
import numpy as np

SAMPLES = 9
# Samples start close together, so that traffic in the first frame soon drops out.
INTERVALS = (0.2, 1.5)
# A new light or a moved camera: this share of the picture differs by this many levels.
UPHEAVAL_SHARE, UPHEAVAL_LEVELS, UPHEAVAL_SECONDS = 0.4, 25, 1.0


def median_image(images: list[np.ndarray]) -> np.ndarray:
    """The lower median. A sorting network on whole images is twenty times faster than NumPy's."""
    images = list(images)
    for turn in range(len(images)):
        for index in range(turn % 2, len(images) - 1, 2):
            pair = images[index : index + 2]
            images[index : index + 2] = cv2.min(*pair), cv2.max(*pair)
    return images[(len(images) - 1) // 2].copy()


class Background:
    """Something new takes about seven seconds to become part of `image`."""

    image: np.ndarray

    def __init__(self) -> None:
        self.samples: deque[np.ndarray] = deque(maxlen=SAMPLES)
        self.started = self.due = self.last_calm = 0.0
        self.upset = False

    def update(self, frame: np.ndarray, time: float) -> bool:
        """Returns whether `image` is new. While `upset`, the frame is not comparable with it."""
        if self.samples:
            difference = cv2.absdiff(frame[::8, ::8], self.image[::8, ::8]).max(axis=2)
            self.upset = (difference > UPHEAVAL_LEVELS).mean() > UPHEAVAL_SHARE
        if not self.samples or (self.upset and time - self.last_calm > UPHEAVAL_SECONDS):
            self.samples.clear()
            self.started, self.due, self.upset = time, time, False
        if not self.upset:
            self.last_calm = time
        if time < self.due or self.upset:
            return False
        self.samples.append(frame)
        self.image = median_image(list(self.samples))
        self.due = time + float(np.clip((time - self.started) / 3, *INTERVALS))
        return True
