"""From frames to `dropped` and `cleared` events."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from mmshadow.errors import InputError
from mmshadow.inference.predictor import Predictor
from mmshadow.io.frames import Frame
from mmshadow.io.images import ImageSource, read_image
from mmshadow.io.scaling import Scale
from mmshadow.monitor.alarms import Alarm
from mmshadow.monitor.candidates import (
    Candidate,
    find_candidates,
    forget_first_traffic,
    recall_remains,
    renew_remains,
)
from mmshadow.monitor.events import Event, Outline, mark
from mmshadow.monitor.judging import SIDES, Verdict, judge, verdict_without_network, views_of
from mmshadow.monitor.memory import Earlier, Memory, remembered
from mmshadow.monitor.pixels import grow, scaled
from mmshadow.monitor.region import Region, check_region, outline_of, region_mask
from mmshadow.monitor.scene import TICKS, Scene
from mmshadow.monitor.viewpoint import Viewpoint
from mmshadow.processing import ChangeProcessing
from mmshadow.processing.base import Outputs, View
from mmshadow.processing.batching import run_views
from mmshadow.processing.geometry import Size, fit_inside, resize, resize_labels, size_of

# The time between the frames that are looked at.
LOOK_SECONDS = 0.25
MAX_HOLD, MIN_SIDE = 600, 32
# The least object is this many pixels long by default, or this share of the frame's width.
MIN_SIZE, MIN_SHARE = 6, 1 / 240
# A frame is shrunk as far as leaves the least object this long.
WORKING_SIZE = 8
# What was no drop is judged again after as long as it has stood, within these limits.
RETRY_SECONDS = (0.75, 30.0)
# The network's work for one frame is bounded. The others' turn comes with the next frames.
MAX_CANDIDATES = 6


@dataclass
class Ids:
    """The last id that was given out. Monitors that write to one log share it."""

    last: int = 0


class Monitor:
    """Feed it the frames of one fixed camera, in order. It looks at four a second.

    What has lain still for `hold` seconds is shown to the network. If that takes it for an object,
    it raises an alarm, which is cleared once the road shows there again.

    Args:
        region: A polygon of (x, y) points, in pixels or in shares of the frame, a mask, or a list
            of these. Objects outside it are ignored.
        min_size: The least longer side of an object, in the frame's pixels.
        rate: Frames a second, for frames that are fed without a time.
        threshold: In place of the predictor's.
        size: Frames are shrunk to fit this. By default, as far as `min_size` allows.
    """

    def __init__(
        self,
        predictor: Predictor,
        *,
        hold: float = 2.0,
        region: Region | None = None,
        min_size: float | None = None,
        rate: float = 25.0,
        threshold: float | None = None,
        size: Size | None = None,
        ids: Ids | None = None,
    ) -> None:
        if not isinstance(settings := predictor.processing, ChangeProcessing):
            raise InputError(f"{predictor.name} is not a siamese model; use a DODNet")
        if not (0 <= hold <= MAX_HOLD and rate > 0):
            raise InputError(f"hold must be from 0 to {MAX_HOLD}, and the frame rate more than 0")
        if min_size is not None and not 0 <= min_size < math.inf:
            raise InputError(f"the least size must be a number of pixels, not {min_size}")
        if size is not None and min(size) < MIN_SIDE:
            raise InputError(f"the size must be {MIN_SIDE} pixels or more, not {size}")
        check_region(region)
        self.predictor, self._limit = predictor, size
        threshold = settings.alarm_threshold if threshold is None else threshold
        self.processing = settings.changed(appeared_only=True, threshold=threshold)
        self.hold, self.region, self.min_size, self.rate = hold, region, min_size, rate
        self.outline: Outline = ()
        self.viewpoint, self._ids = Viewpoint(hold), ids or Ids()
        self._alarms: dict[Alarm, Event] = {}
        self._candidates: list[Candidate] = []
        self._events: list[Event] = []
        self._size: Size | None = None
        self._number, self._time, self._next_look = -1, -math.inf, -math.inf
        self._earlier: Earlier | None = None
        self._scale = Scale()

    @property
    def alarms(self) -> list[Event]:
        """The `dropped` events whose objects are still there."""
        return list(self._alarms.values())

    def draw(self, image: np.ndarray) -> np.ndarray:
        return mark(image, self.alarms, self.outline)

    def wants(self, time: float) -> bool:
        """Whether a frame of this time would be looked at."""
        return not self._time <= time < self._next_look - 1e-6

    def feed(
        self, frame: ImageSource, *, time: float | None = None, number: int | None = None
    ) -> list[Event]:
        """The events that this frame brings. `time` is in seconds."""
        self._number = number = self._number + 1 if number is None else number
        time = number / self.rate if time is None else time
        load = partial(read_image, frame, scale=self._scale)
        return feed_together([(self, Frame(number, time, load))])[0]

    def fork(self) -> "Monitor":
        """A copy that goes on by itself, on the same network."""
        shared = self.predictor, self.__dict__.get("_frame"), self._events
        return copy.deepcopy(self, {id(part): part for part in shared})

    def memory(self) -> dict[str, np.ndarray]:
        """What another monitor needs to `resume` from this one. Empty while there is nothing."""
        scene = self.viewpoint.home
        if scene is None or scene.warming or self._earlier is not None:
            return {}
        return remembered(scene, {event.id: alarm for alarm, event in self._alarms.items()})

    def resume(
        self, standing: Sequence[Mapping[str, Any]], memory: Memory, *, fresh: bool = True
    ) -> None:
        """Before the first frame, take over the alarms of these records of `dropped` events.

        With a `fresh` memory, what was dropped since it was made is found too.
        """
        self._earlier = Earlier(standing, memory, fresh)

    def fit(self, image: np.ndarray) -> Size:
        """Settle on the first frame's size, or raise an `InputError` if the region does not fit."""
        if self._size is not None:
            return self._size
        size = size_of(image)
        if min(size) < MIN_SIDE:
            raise InputError(f"frames of {size[0]}x{size[1]} are too small to watch")
        least = max(MIN_SIZE, MIN_SHARE * size[0]) if self.min_size is None else self.min_size
        # Frames of ordinary sizes cost little, and stay whole.
        shrink = max(1, min(int(least / WORKING_SIZE), size[0] // 640))
        working = size[0] // shrink, size[1] // shrink
        if self._limit is not None:
            working = min(size, fit_inside(size, self._limit))
        mask = region_mask(self.region, size)
        self.outline, self._region = outline_of(mask), resize_labels(mask, working)
        self._least = max(3, least * working[0] / size[0])
        self._size, self._standing = working, np.zeros_like(self._region)
        if self._earlier is not None:
            self.viewpoint.scene = self._earlier.scene(working, self.hold)
        return working

    def observe(self, frame: Frame) -> list[View]:
        """The first half of `feed`. Returns what the network has to be shown for `decide`."""
        size = self.fit(frame.image)
        late = not self._time <= frame.time < self._next_look + LOOK_SECONDS / 2
        self._next_look = (frame.time if late else self._next_look) + LOOK_SECONDS
        self._frame, self._time = frame, frame.time
        self._events, self._candidates = [], []
        # The copy lets the caller reuse its buffer.
        scene = self.viewpoint.update(resize(frame.image, size).copy(), frame.time)
        if scene is None:
            return []
        self._scene = scene
        if frame.smeared:
            scene.unbroken = 0
        if self._earlier is not None:
            self._alarms = self._earlier.alarms(scene, frame.image, self.outline)
            self._earlier = None
        self._follow_alarms(scene)
        standing = scene.standing
        recall_remains(scene, self._standing, standing)
        self._standing = standing
        free = ~self._covered()
        forget_first_traffic(scene, free, self._least)
        renew_remains(scene, free, self._least)
        for candidate in find_candidates(scene, free, self._region, self._least):
            if (verdict := verdict_without_network(candidate, scene, free)) is not None:
                self._act_on(candidate, verdict)
            else:
                self._candidates.append(candidate)
            if len(self._candidates) == MAX_CANDIDATES:
                break
        return [view for candidate in self._candidates for view in views_of(candidate, scene)]

    def decide(self, outputs: Sequence[Outputs]) -> list[Event]:
        """The second half of `feed`, given the network's outputs for each view."""
        maps = (change.clip(0, 1) * (direction >= 0) for change, direction in outputs)
        for candidate in self._candidates:
            own, threshold = [next(maps) for _ in SIDES], self.processing.threshold
            self._act_on(candidate, judge(candidate, self._scene, own, threshold, ~self._covered()))
        return self._events

    def _act_on(self, candidate: Candidate, verdict: Verdict) -> None:
        scene, window = self._scene, candidate.window
        waited = (np.median(scene.age[window][candidate.mask > 0]) - scene.hold) / TICKS
        candidate.postpone(scene, np.clip(waited, *RETRY_SECONDS))
        if verdict.bare:
            scene.absorb(window, grow(candidate.mask, 1) & ~self._covered()[window])
        elif verdict.mask is not None:
            self._raise(candidate, verdict.mask, verdict.score)

    def _covered(self) -> np.ndarray:
        covered = np.zeros_like(self._region)
        for alarm in self._alarms:
            if alarm.lies_in(self._scene):
                covered[alarm.window] |= alarm.cover
        return covered

    def _follow_alarms(self, scene: Scene) -> None:
        for alarm in [alarm for alarm in self._alarms if alarm.is_gone(scene, self.viewpoint)]:
            dropped = self._alarms.pop(alarm)
            cleared = replace(dropped, event="cleared", **self._when(), before=dropped.after)
            self._events.append(cleared)

    def _when(self) -> dict[str, Any]:
        frame = self._frame
        return dict(frame=frame.number, time=round(frame.time, 3), after=frame.image.copy())

    def _raise(self, candidate: Candidate, mask: np.ndarray, score: float) -> None:
        scene = self._scene
        age = float(np.median(scene.age[candidate.window][mask > 0])) / TICKS
        alarm = Alarm.of(scene, candidate.window, mask, age)
        x, y, width, height = alarm.box
        if max(width, height) < self._least or not self._region[y + height // 2, x + width // 2]:
            return
        for other in self._alarms:
            if other.is_whole_of(alarm, scene):
                whole = other.joined(alarm, scene)
                event = self._alarms.pop(other)
                self._alarms[whole] = event
                if any(event is new for new in self._events):  # Not reported yet, so it may grow.
                    event.bbox[:] = self._in_frame(whole)
                return
        self._ids.last += 1
        size, steadier = size_of(self._frame.image), scene.steadier
        road = cv2.warpAffine(
            scaled(scene.road, steadier.gain),
            steadier.motion,
            size_of(scene.road),
            borderMode=cv2.BORDER_REPLICATE,
        )
        self._alarms[alarm] = Event(
            event="dropped",
            id=self._ids.last,
            **self._when(),
            bbox=self._in_frame(alarm),
            score=round(score, 3),
            before=resize(road, size),
            outline=self.outline,
        )
        self._events.append(self._alarms[alarm])

    def _in_frame(self, alarm: Alarm) -> list[int]:
        scale = np.divide(size_of(self._frame.image), size_of(self._scene.road))
        box = self._scene.steadier.in_frame(alarm.box) * np.tile(scale, 2)
        return np.rint(box).clip(0).astype(int).tolist()


def feed_together(feeds: Sequence[tuple[Monitor, Frame]]) -> list[list[Event]]:
    """The events of each monitor's frame. They use one predictor, and share its batches."""
    asked = [
        monitor.observe(frame) if monitor.wants(frame.time) else None for monitor, frame in feeds
    ]
    views = [view for own in asked for view in own or ()]
    outputs = iter(run_views(feeds[0][0].predictor.engine.run, views) if views else ())
    return [
        [] if own is None else monitor.decide([next(outputs) for _ in own])
        for (monitor, _), own in zip(feeds, asked, strict=True)
    ]
