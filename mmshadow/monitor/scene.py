"""For each pixel: the empty road, and whatever else has been standing there."""

import math

import cv2
import numpy as np

from mmshadow.monitor.pixels import Window, distance, edges, over, scaled, square, strongest
from mmshadow.monitor.steadying import GAIN_NOISE, Steadier, empty_road, thinned

# The clocks of the pixels count in 16 bits, at this many ticks a second.
TICKS = 20
MAX_AWAY_SECONDS = 3000
# For this long, what a pixel shows most steadily becomes the road.
WARMING_SECONDS = 0.95
# What stands this long beyond the hold, and has raised no alarm, is part of the road.
ABSORB_SECONDS = 120.0
# Something stays in memory behind traffic for twice as long as it was seen, up to twice this.
MEMORY_SECONDS = 3.0
# What has covered a pixel for this long has stayed, and its leaving is remembered for this long.
STAY_SECONDS, VACATED_SECONDS = 0.75, 2.0
LEVELS = (7, 24)
# A still thing's edges wander by this much, before a camera that is steady and one that is not.
SLACK_PIXELS = (0.35, 0.8)
MAX_FLICKER = 0.25


class Scene:
    """All of it is in the place and the light of `road`, which is a sketch unless it is `ready`.

    Attributes:
        still: What else than the road each pixel has shown most steadily of late.
        seen: The ticks of evidence for `still`, and 0 where there is only road.
        age: The ticks since `still` first showed.
        away: The ticks since the road last showed.
        due: The `age` at which the pixel asks to be judged.
        vacated: The ticks for which it still counts that something stayed there and left.
        levels: The least difference that is not noise.
    """

    def __init__(self, road: np.ndarray, hold: float, *, ready: bool = False) -> None:
        self.road, self.still, self.frame = road.copy(), road.copy(), road
        self.hold = round(hold * TICKS)
        self.seen, self.age, self.away, self.due = np.zeros((4, *road.shape[:2]), np.uint16)
        self.vacated = np.zeros(road.shape[:2], np.uint8)
        self.changed = self.visible = self.standing = np.zeros(road.shape[:2], np.uint8)
        self.steadier = Steadier()
        self.seconds, self.levels = 0.0, float(LEVELS[1])
        self.warming, self._first = not ready, list[np.ndarray]()
        # The seconds since frames were last missing or damaged. Anything may have arrived then.
        self.unbroken = 0.0 if ready else math.inf

    @property
    def slack(self) -> float:
        return SLACK_PIXELS[self.steadier.shaking]

    @property
    def light_slack(self) -> float:
        """The share by which a still thing's levels may wander."""
        return GAIN_NOISE + min(self.steadier.flicker, MAX_FLICKER)

    def update(self, frame: np.ndarray, step: float) -> None:
        self.unbroken += step
        before, self.seconds, self.frame = self.seconds, self.seconds + step, frame
        if self.warming:
            self._warm(frame)
            return
        self._measure_noise(frame)
        ticks = round(self.seconds * TICKS) - round(before * TICKS)
        self.changed = over(distance(frame, self.road), self.levels)
        moved = strongest(cv2.absdiff(frame, self.still))
        moved = cv2.addWeighted(moved, 1, edges(frame), -self.slack / 2, 0)
        if self.light_slack > 2 * GAIN_NOISE:
            moved = cv2.addWeighted(moved, 1, strongest(frame), -self.light_slack, 0)
        self.visible = self.changed & ~over(moved, self.levels)
        road, hidden = ~self.changed, self.changed & ~self.visible

        cv2.subtract(self.vacated, ticks, self.vacated)
        left = road & over(self.away, STAY_SECONDS * TICKS)
        cv2.max(self.vacated, left & round(VACATED_SECONDS * TICKS), self.vacated)
        self.away += np.uint16(ticks) * (self.away < MAX_AWAY_SECONDS * TICKS)
        self.away[road > 0] = 0
        cv2.add(self.age, ticks, self.age)
        cv2.add(self.seen, ticks, self.seen, self.visible)
        cv2.subtract(self.seen, max(1, ticks // 2), self.seen, hidden)
        cv2.subtract(self.seen, 2 * ticks, self.seen, road)
        cv2.min(self.seen, max(self.hold, round(MEMORY_SECONDS * TICKS)), self.seen)
        forgotten = ~over(self.seen, 0)
        cv2.copyTo(frame, forgotten, self.still)
        cv2.subtract(self.age, self.age, self.age, forgotten)
        cv2.subtract(self.due, self.due, self.due, forgotten)
        if int(self.seconds) > int(before):
            self._adapt(frame, forgotten)
        self.standing = self._standing()

    def _warm(self, frame: np.ndarray) -> None:
        self._first.append(frame)
        if self.seconds < WARMING_SECONDS or len(self._first) < 3:
            return
        self.road, frames = empty_road(self._first)
        step = self.seconds / (len(frames) - 1)
        self._first, self.warming, self.seconds = [], False, -step
        # A slow lorry is in the median. The sooner its place is known to be bare, the better.
        for steady in frames:
            self.update(steady, step)

    def _measure_noise(self, frame: np.ndarray) -> None:
        now, road = thinned(frame), thinned(self.road)
        noise = np.percentile(strongest(cv2.absdiff(now, road)), 30)
        self.levels = float(np.clip(max(2.5 * noise, 0.09 * road.mean()), *LEVELS))

    def _adapt(self, frame: np.ndarray, free: np.ndarray) -> None:
        """A level a second towards each frame makes a running median."""
        for image, mask in ((self.road, free), (self.still, self.visible)):
            up, down = cv2.subtract(frame, image), cv2.subtract(image, frame)
            cv2.add(image, np.minimum(up, 1), image, mask)
            cv2.subtract(image, np.minimum(down, 1), image, mask)
        old = over(self.age, self.hold + ABSORB_SECONDS * TICKS) & self.visible
        self.absorb(np.s_[:, :], old)

    def absorb(self, window: Window, mask: np.ndarray) -> None:
        """What has shown there of late is the road from now on, though traffic may hide it."""
        cv2.copyTo(self.frame[window], mask, self.road[window])
        cv2.copyTo(self.still[window], mask & self.changed[window], self.road[window])
        for clock in (self.seen, self.age, self.away):
            clock[window][mask > 0] = 0

    def renew(self, window: Window, mask: np.ndarray) -> None:
        """What the frame shows there has only just come."""
        cv2.copyTo(self.frame[window], mask, self.still[window])
        for values in (self.seen, self.age, self.due, self.standing):
            values[window][mask > 0] = 0

    def _standing(self) -> np.ndarray:
        """The pixels that have shown one thing for much of the hold."""
        mask = over(self.seen, min(self.hold / 3, TICKS))
        # An opening, whose two halves need opposite anchors with an even kernel.
        return cv2.dilate(cv2.erode(mask, square(2), anchor=(0, 0)), square(2), anchor=(1, 1))

    def relight(self, gain: np.ndarray) -> None:
        """Take on a new light, given for each channel or for each pixel."""
        for image in (self.road, self.still):
            image[:] = scaled(image, gain) if gain.ndim == 1 else (image * gain).clip(0, 255)
        self.steadier.forget_edges()
