"""An object that has raised an alarm, until the road shows there again."""

from dataclasses import dataclass

import cv2
import numpy as np

from mmshadow.monitor.pixels import (
    Box,
    Window,
    area,
    box_of,
    distance,
    gain_between,
    grow,
    scaled,
    touching,
    window_around,
)
from mmshadow.monitor.registration import STILL
from mmshadow.monitor.scene import MAX_AWAY_SECONDS, TICKS, Scene
from mmshadow.monitor.steadying import motion_between
from mmshadow.monitor.viewpoint import Viewpoint

CLEAR_SECONDS = 1.0
# Neither the object nor the road for this long: the camera has been turned away for good.
UNSEEN_SECONDS = 86_400.0
# In another view, the alarm's place is looked for this often.
SEARCH_SECONDS = 5.0
MARGIN, COVER = 10, 3
# Pieces of one object land within this time. A gap between them is no more than their length, or
# than this share of the picture's width.
TOGETHER_SECONDS, GAP_SHARE = 1.5, 1 / 12
# A place shows the object, or the road, if it differs by less than this share of their contrast.
SAME = 0.4


@dataclass(eq=False)
class Alarm:
    """The object's `mask`, and how its surroundings looked with it and without it.

    `view` is the road of the scene in which it lies. `first_sight` is the whole frame that raised
    it, and `seconds` the time since it came to rest.
    """

    view: np.ndarray
    box: Box
    mask: np.ndarray
    with_object: np.ndarray
    road: np.ndarray
    seconds: float = 0.0
    first_sight: np.ndarray | None = None
    road_seconds: float = 0.0
    unseen_seconds: float = 0.0

    def __post_init__(self) -> None:
        self.gain, self._until_search = np.ones(3), 0.0
        outline = cv2.convexHull(cv2.findNonZero(self.mask))
        self.cover = grow(cv2.fillConvexPoly(self.mask.copy(), outline, 255), COVER)

    @classmethod
    def of(cls, scene: Scene, window: Window, mask: np.ndarray, seconds: float) -> "Alarm":
        whole = np.zeros_like(scene.changed)
        whole[window] = mask
        box = box_of(mask, window)
        around = window_around(box, MARGIN)
        road = scene.road[around].copy()
        with_object = cv2.copyTo(scene.still[around], whole[around], road.copy())
        return cls(scene.road, box, whole[around].copy(), with_object, road, seconds, scene.frame)

    @classmethod
    def from_box(cls, scene: Scene, box: Box) -> "Alarm":
        """For an alarm of which only the box is known. The road under it has to be guessed."""
        around = window_around(box, MARGIN)
        whole = cv2.rectangle(np.zeros_like(scene.changed), box, 255, cv2.FILLED)
        shown, mask = scene.road[around].copy(), whole[around].copy()
        road = cv2.inpaint(shown, grow(mask, 1), 3, cv2.INPAINT_TELEA)
        return cls(scene.road, box, mask, shown, road, MAX_AWAY_SECONDS)

    @property
    def window(self) -> Window:
        return window_around(self.box, MARGIN)

    def lies_in(self, scene: Scene) -> bool:
        return self.view is scene.road

    def is_whole_of(self, other: "Alarm", scene: Scene) -> bool:
        """Whether the other is a fragment: it lies close, and has been there as long."""
        return self.lies_in(scene) and self._is_near(other, scene) and self._came_with(other, scene)

    def _is_near(self, other: "Alarm", scene: Scene) -> bool:
        one, two = np.reshape([self.box, other.box], (2, 2, 2))
        gap = np.maximum(one[0] - two.sum(axis=0), two[0] - one.sum(axis=0)).max()
        length = max(one[1].max(), two[1].max())
        if gap <= min(length, GAP_SHARE * scene.road.shape[1]):
            return True
        if gap > 2 * length:
            return False
        # The network may have marked two ends of a thing, and not what joins them.
        own = np.zeros_like(scene.standing)
        own[self.window] = self.cover
        joined = touching(grow(scene.standing, 1) | own, own)
        return bool((joined[other.window] & other.mask).any())

    def _came_with(self, other: "Alarm", scene: Scene) -> bool:
        away = float(np.median(scene.away[other.window][other.mask > 0])) / TICKS
        if max(other.seconds, away) > min(self.seconds, MAX_AWAY_SECONDS) - TOGETHER_SECONDS:
            return True
        if self.first_sight is None:
            return False
        # The clocks of a faint part start again whenever it passes for road.
        then = self.first_sight[other.window]
        to_object, to_road = (
            cv2.norm(then, x, cv2.NORM_L1, other.mask) for x in (other.with_object, other.road)
        )
        return to_object < to_road / 2

    def joined(self, other: "Alarm", scene: Scene) -> "Alarm":
        whole = np.zeros_like(scene.changed)
        for part in (self, other):
            whole[part.window] |= part.mask
        alarm = Alarm.of(scene, np.s_[0:, 0:], whole, self.seconds)
        alarm.first_sight = self.first_sight
        return alarm

    def _misfit(self, patch: np.ndarray, template: np.ndarray, gain: np.ndarray) -> float:
        return cv2.mean(distance(patch, scaled(template, gain)), self.mask)[0]

    def is_gone(self, scene: Scene, viewpoint: Viewpoint) -> bool:
        step = viewpoint.step
        self.seconds, self.unseen_seconds = self.seconds + step, self.unseen_seconds + step
        if not self.lies_in(scene):
            self._search(scene, viewpoint)
        x, y, width, height = scene.steadier.in_frame(self.box)
        rows, columns = scene.road.shape[:2]
        if self.lies_in(scene) and 0 <= x + width / 2 < columns and 0 <= y + height / 2 < rows:
            self._look(scene, step)
        return self.road_seconds >= CLEAR_SECONDS or self.unseen_seconds > UNSEEN_SECONDS

    def _search(self, scene: Scene, viewpoint: Viewpoint) -> None:
        self._until_search -= viewpoint.step
        if self._until_search > 0:
            return
        self._until_search = SEARCH_SECONDS
        motion = motion_between(self.view, scene.road)
        # The side of a lorry can pass for road. That the whole picture has moved rules one out.
        if motion is not None and not (motion is STILL and viewpoint.may_hide(self.view)):
            self._move(scene, motion)

    def _move(self, scene: Scene, motion: np.ndarray) -> None:
        def moved(patch: np.ndarray, ground: np.ndarray) -> np.ndarray:
            whole = ground.copy()
            whole[self.window] = patch
            return cv2.warpAffine(whole, motion, whole.shape[1::-1], flags=cv2.INTER_NEAREST)

        mask = moved(self.mask, np.zeros_like(scene.changed))
        if area(mask) < area(self.mask) / 2:
            return
        with_object, road = (moved(patch, self.view) for patch in (self.with_object, self.road))
        self.view, self.box, self.first_sight = scene.road, box_of(mask, np.s_[0:, 0:]), None
        self.mask, self.with_object, self.road = (
            whole[self.window].copy() for whole in (mask, with_object, road)
        )
        self.__post_init__()

    def _look(self, scene: Scene, step: float) -> None:
        patch, around = scene.frame[self.window], self.cover == 0
        contrast = cv2.mean(distance(self.with_object, self.road), self.mask)[0]
        lit, ground = (
            gain_between(x[around], self.road[around]) for x in (patch, scene.road[self.window])
        )
        # A shadow and a grey lorry look alike. Only the object, seen in it, proves a new light.
        to_object = self._misfit(patch, self.with_object, lit)
        to_road = min(self._misfit(patch, self.road, gain) for gain in (self.gain, ground))
        noise, shown = scene.levels / 4, contrast * min(1, lit.mean())
        if contrast > noise and to_object < min(
            SAME * self._misfit(patch, self.road, lit), to_road
        ):
            self.gain, self.road_seconds, self.unseen_seconds = lit, 0, 0
        # In the dark, the two cannot be told apart.
        elif contrast <= noise or (
            shown > noise and to_road <= min(to_object, max(noise, SAME * shown))
        ):
            self.road_seconds += step
        else:  # Passing traffic may have the road's colour for a moment.
            self.road_seconds = max(0, self.road_seconds - step / 4)
        # The object must not sink into the road, however long it lies.
        cv2.copyTo(scaled(self.road, ground), self.cover, scene.road[self.window])
