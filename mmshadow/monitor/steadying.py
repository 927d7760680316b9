"""Taking a camera's shake, knocks and exposure out of its frames."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from mmshadow.monitor.pixels import Box, gain_between, median_image, scaled, strongest
from mmshadow.monitor.registration import STILL, Registration

LOOKS_BETWEEN_EDGES, RECENT_LOOKS = 20, 12
SAME_PATTERN = 0.5
GAIN_NOISE, GAIN_JUMP = 0.015, 0.12
# Two views are of one road if they are this share of the width apart, at most.
VIEW_REACH = 1 / 4


def thinned(image: np.ndarray) -> np.ndarray:
    """A few thousand of the pixels."""
    step = max(1, image.shape[1] // 60)
    return np.ascontiguousarray(image[::step, ::step])


def pattern_kept(image: np.ndarray, road: np.ndarray, *, where_changed: bool = True) -> float:
    """About 1 if the road's pattern still shows, in any light, and about 0 if another does."""
    size = thinned(road).shape[1::-1]
    image, road = (
        cv2.resize(x, size, interpolation=cv2.INTER_AREA).sum(axis=2, dtype=np.float32)
        for x in (image, road)
    )
    changed = np.abs(image - road) >= np.median(np.abs(image - road)) * where_changed
    now, before = (cv2.Laplacian(x, -1)[changed] for x in (image, road))
    return float((np.sign(now) * before).sum() / (np.abs(before).sum() + 1))


def motion_between(view: np.ndarray, other: np.ndarray) -> np.ndarray | None:
    """The motion from one picture of an empty road to another, or None if they are two roads."""
    gain = gain_between(thinned(other), thinned(view))
    motion = Registration(view, VIEW_REACH)(scaled(other, 1 / gain), STILL)
    back = cv2.warpAffine(other, motion, view.shape[1::-1], flags=cv2.WARP_INVERSE_MAP)
    # The best of many places fits a little by chance.
    least = SAME_PATTERN / 3 if motion is STILL else SAME_PATTERN
    return motion if pattern_kept(back, view, where_changed=False) > least else None


def _alike_on_every_side(image: np.ndarray, other: np.ndarray) -> bool:
    alike = strongest(cv2.absdiff(image, other)) < GAIN_JUMP * strongest(other) + 3
    return all(side.mean() > 0.3 for side in (alike[:3], alike[-3:], alike[:, :3], alike[:, -3:]))


class Steadier:
    """Gives frames the place and the light of a picture of the road.

    `motion` maps the road's pixels to the newest frame's, and `gain` its levels.
    """

    def __init__(self) -> None:
        self.motion, self.gain = STILL, np.ones(3)
        self._looks = 0
        self._recent: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=RECENT_LOOKS)

    @property
    def shaking(self) -> bool:
        return any(not np.array_equal(motion, self.motion) for motion, _ in self._recent)

    @property
    def flicker(self) -> float:
        """By what share the light has changed of late. No one thing follows it exactly."""
        return max((np.abs(gain / self.gain - 1).max() for _, gain in self._recent), default=0.0)

    @property
    def moved(self) -> bool:
        return not np.array_equal(self.motion, STILL)

    def forget_edges(self) -> None:
        self._looks = 0

    def __call__(self, frame: np.ndarray, road: np.ndarray) -> np.ndarray:
        if self._looks % LOOKS_BETWEEN_EDGES == 0:
            self._register = Registration(road)
        self._looks += 1
        self._recent.append((self.motion, self.gain))
        self._follow_light(frame, road)
        if np.abs(self.gain - 1).max() > GAIN_NOISE:
            frame = scaled(frame, 1 / self.gain)
        self.motion = self._register(frame, self.motion)
        if not self.moved:
            return frame
        # What has slid out of view is taken to be as it was.
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, road.shape[1::-1]
        return cv2.warpAffine(frame, self.motion, size, road.copy(), flags, cv2.BORDER_TRANSPARENT)

    def _follow_light(self, frame: np.ndarray, road: np.ndarray) -> None:
        now, before = thinned(frame), thinned(road)
        unclipped = (before[..., 1] > 10) & (before[..., 1] < 245)
        gain = gain_between(now[unclipped], before[unclipped])
        # A lorry that fills the picture is no new light.
        if (
            np.abs(gain / self.gain - 1).max() < GAIN_JUMP
            or _alike_on_every_side(now, scaled(before, gain))
            or pattern_kept(frame, scaled(road, self.gain)) > SAME_PATTERN
        ):
            self.gain = gain

    def in_frame(self, box: Box) -> np.ndarray:
        """Where a box on the road lies in the newest frame."""
        x, y, width, height = box
        centre = self.motion @ [x + width / 2, y + height / 2, 1]
        return np.array([centre[0] - width / 2, centre[1] - height / 2, width, height])


def empty_road(frames: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The median of some frames, and the frames in its place and light."""
    road = frames[len(frames) // 2]
    # The first round has only one frame to go by, with its traffic.
    for _ in range(2):
        steadier = Steadier()
        steady = [steadier(frame, road) for frame in frames]
        road = median_image(steady)
    return road, steady
