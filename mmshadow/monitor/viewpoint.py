"""Keeping one scene through darkness, new lights, lorries and a camera that is turned away."""

import math

import cv2
import numpy as np

from mmshadow.monitor.pixels import scaled, strongest
from mmshadow.monitor.scene import ABSORB_SECONDS, Scene
from mmshadow.monitor.steadying import SAME_PATTERN, pattern_kept, thinned

# A gap in the video counts as this long at most: nothing was seen during it.
LONGEST_STEP = 1.0
# The picture is upset while this share of it differs from the road by this many levels.
UPSET_SHARE, UPSET_LEVELS = 0.5, 25
# A new light is accepted soon. Anything else gets time to pass.
LIGHT_SECONDS, PASSING_SECONDS = 0.7, 10.0
# The view from before an upset is recognised, if it comes back within this time.
RETURN_SECONDS = 600.0
BLACK_LEVEL, BLANK_RANGE = 20, 6
# Beyond this, the road takes on the frames' light and not the other way round.
MAX_GAIN = 1.15


def _upset(frame: np.ndarray, road: np.ndarray) -> bool:
    difference = strongest(cv2.absdiff(thinned(frame), thinned(road)))
    share = (difference > UPSET_LEVELS).mean()
    if share > UPSET_SHARE:
        return True
    # Another road may have much the same colours.
    differs = (difference > UPSET_LEVELS / 2).mean() > UPSET_SHARE / 2
    return bool(differs and pattern_kept(frame, road, where_changed=False) < SAME_PATTERN / 3)


class Viewpoint:
    """`blank` says that the newest frame showed nothing at all. `step` is the time that it took."""

    def __init__(self, hold: float) -> None:
        self.hold, self.blank = hold, False
        self.scene: Scene | None = None
        self._former: Scene | None = None
        self.step = self._upset_seconds = self._off_seconds = 0.0
        self._time = self._seen = -math.inf

    @property
    def at_home(self) -> bool:
        """False while the scene may be the side of a lorry that has stopped in front."""
        return self._former is None or self.scene is None or self.scene.seconds > ABSORB_SECONDS

    @property
    def home(self) -> Scene | None:
        return self.scene if self.at_home else self._former

    def may_hide(self, view: np.ndarray) -> bool:
        """Whether this road is the home, and the scene perhaps only something in front of it."""
        home = self.home
        return not self.at_home and home is not None and np.array_equal(view, home.road)

    def update(self, frame: np.ndarray, time: float) -> Scene | None:
        """The scene with this frame in it, or None if the frame tells nothing of the road."""
        self.step = step = (
            min(max(time - self._time, 0), LONGEST_STEP) if self._time > -math.inf else 0
        )
        self._time = time
        low, high = thinned(frame).min(axis=(0, 1)), thinned(frame).max(axis=(0, 1))
        flat, scene = (high - low).max() < BLANK_RANGE, self.scene
        self.blank = bool(
            high.max() < BLACK_LEVEL or (flat and (scene is None or _upset(frame, scene.road)))
        )
        if self.blank:
            return None
        if scene is None:
            self.scene = scene = Scene(frame, self.hold)
        if scene.warming:  # Its median outvotes a frame that does not belong.
            scene.update(frame, step)
            self._seen = time
            return None if scene.warming else scene
        steady = scene.steadier(frame, scene.road)
        if _upset(steady, scene.road):
            self._upset_seconds += step
            self._recover(scene, frame, steady)
            return None
        if self._seen > -math.inf and not 0 <= time - self._seen <= 2 * LONGEST_STEP:
            scene.unbroken = 0
        self._upset_seconds, self._seen = 0, time
        scene.update(steady, step)
        self._follow_light(scene, step)
        if scene.seconds > RETURN_SECONDS:
            self._former = None
        return scene

    def _follow_light(self, scene: Scene, step: float) -> None:
        gain = scene.steadier.gain
        off = np.abs(np.log(gain)).max() > np.log(MAX_GAIN)
        self._off_seconds = self._off_seconds + step if off else 0
        if self._off_seconds > PASSING_SECONDS:
            scene.relight(gain)
            scene.frame = scaled(scene.frame, gain)
            scene.steadier.gain, self._off_seconds = np.ones(3), 0

    def _recover(self, scene: Scene, frame: np.ndarray, steady: np.ndarray) -> None:
        former = self._former
        if former is not None and not _upset(former.steadier(frame, former.road), former.road):
            self.scene, self._former = former, None
        elif self._upset_seconds >= min(PASSING_SECONDS, scene.seconds):
            if former is None and scene.seconds > 2 * LIGHT_SECONDS:
                self._former = scene
            self.scene, self._upset_seconds = Scene(frame, self.hold), 0
        elif (
            self._upset_seconds >= LIGHT_SECONDS and pattern_kept(steady, scene.road) > SAME_PATTERN
        ):
            scene.relight(_local_gain(steady, scene.road))


def _local_gain(frame: np.ndarray, road: np.ndarray) -> np.ndarray:
    """Light that varies across the picture, too smoothly to paint an object into the road."""
    now, before = (
        cv2.resize(x, (12, 8), interpolation=cv2.INTER_AREA) + np.float32(2) for x in (frame, road)
    )
    return cv2.resize(cv2.medianBlur(now / before, 5), road.shape[1::-1])
