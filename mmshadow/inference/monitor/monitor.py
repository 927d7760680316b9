"""From frames to `dropped` and `cleared` events."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import cv2
import numpy as np

from mmshadow.errors import InputError
from mmshadow.inference.monitor.background import INTERVALS, SAMPLES, Background
from mmshadow.inference.monitor.tracks import Sight, Track
from mmshadow.inference.predictor import Predictor
from mmshadow.io.images import ImageSource, read_image
from mmshadow.processing.geometry import Size, resize, resize_labels, size_of
from mmshadow.visualization.overlays import RED, draw_boxes

CLEAR_SECONDS = 1.0
# A candidate may be hidden for this long, or for as long as it has been seen if that is less.
HIDDEN_SECONDS = 2.0
# Something that touches a larger change waits for that to leave, but no longer than this.
ATTENDED_SECONDS = 30.0
# A gap in the video counts as this long at most: nothing was seen during it.
LONGEST_STEP = 1.0
MAX_CANDIDATES = 64


@dataclass(frozen=True, kw_only=True)
class Event:
    """`bbox` is x, y, w, h in the frame. `before` and `after` are BGR frames."""

    event: Literal["dropped", "cleared"]
    id: int
    frame: int
    time: float
    bbox: list[int]
    score: float
    before: np.ndarray = field(repr=False, compare=False)
    after: np.ndarray = field(repr=False, compare=False)

    def record(self) -> dict[str, Any]:
        return {
            key: getattr(self, key) for key in ("event", "id", "frame", "time", "bbox", "score")
        }

    def draw(self) -> np.ndarray:
        """Before and after, side by side, with the box."""
        after = self.after
        return np.hstack([_mark(x, [self]) for x in (resize(self.before, size_of(after)), after)])


def _mark(image: np.ndarray, events: Sequence[Event]) -> np.ndarray:
    boxes = np.array([event.bbox for event in events]).reshape(-1, 4)
    corners = np.hstack([boxes[:, :2] - 2, boxes[:, :2] + boxes[:, 2:] + 2])
    return draw_boxes(image, corners, [f"#{event.id}" for event in events], [RED] * len(events))


class Monitor:
    """Feed it the frames of one fixed camera, in order.

    Each frame is encoded once and compared with the empty road. What the model finds is confirmed
    once it has lain still for `hold` seconds, and cleared once the road shows again.

    Args:
        region: A polygon of (x, y) points in the frame, or a mask. Objects outside it are ignored.
        min_size: The least longer side of an object, in the frame's pixels.
        rate: Frames a second, for frames that are fed without a time.
    """

    def __init__(
        self,
        predictor: Predictor,
        *,
        hold: float = 2.0,
        region: Sequence[Sequence[float]] | np.ndarray | None = None,
        min_size: float = 6,
        rate: float = 25.0,
    ) -> None:
        if predictor.processing.task != "drop":
            raise InputError(f"{predictor.name} is not a siamese model; use a DODNet")
        if not (hold >= 0 and rate > 0):
            raise InputError("hold must be 0 or more, and the frame rate more than 0")
        self.engine = predictor.engine
        settings: Any = predictor.processing
        self.processing = settings.changed(appeared_only=True, threshold=settings.alarm_threshold)
        self.hold, self.region, self.min_size, self.rate = hold, region, min_size, rate
        self._size: Size = (self.processing.size[0], self.processing.size[1])
        self._background = Background()
        self._candidates: list[Track] = []
        self._alarms: dict[Track, Event] = {}
        # Cleared objects, which stay in the background's samples for a while.
        self._retired: list[Track] = []
        self._ids = itertools.count(1)
        self._number, self._time = -1, 0.0

    @property
    def alarms(self) -> list[Event]:
        """The `dropped` events whose objects are still there."""
        return list(self._alarms.values())

    def draw(self, image: np.ndarray) -> np.ndarray:
        return _mark(image, self.alarms)

    def feed(
        self, frame: ImageSource, *, time: float | None = None, number: int | None = None
    ) -> list[Event]:
        """The events that this frame brings. `time` is in seconds."""
        image = read_image(frame)
        if self._number < 0:
            self._allowed = self._region_mask(size_of(image))
        self._number = self._number + 1 if number is None else number
        time = self._number / self.rate if time is None else time
        step, self._time = min(max(time - self._time, 0), LONGEST_STEP), time

        batch = self.processing.prepare(image)
        small = batch[0, : self._size[1], : self._size[0]]
        if self._background.update(small, time):
            self._renew_reference()
        if self._background.upset:
            # Their clocks stand still. Forgetting them would let the objects sink into the road.
            for track in self._candidates:
                track.since, track.last_seen = track.since + step, track.last_seen + step
            return []
        change, direction = self.engine.compare(self._reference, self.engine.encode(batch))
        probability = self.processing.probability(change[0], direction[0], self._size)

        events = self._follow_alarms(image, small, probability, step)
        events += self._follow_candidates(image, small, probability, step)
        self._add_candidates(small, probability, np.divide(size_of(image), self._size))
        return events

    def _region_mask(self, size: Size) -> np.ndarray:
        if self.region is None:
            return np.ones(self._size[::-1], bool)
        region = np.asarray(self.region)
        if region.ndim == 2 and region.shape[1] == 2 and len(region) >= 3:
            corners = np.rint(region * np.divide(self._size, size)).astype(np.int32)
            mask = cv2.fillPoly(np.zeros(self._size[::-1], np.uint8), [corners], 1)
        elif region.ndim == 2 and region.shape[1] > 2:
            mask = resize_labels((region > 0).view(np.uint8), self._size)
        else:
            raise InputError("the region must be three or more x,y points, or an HxW mask")
        if not mask.any():
            raise InputError(f"the region covers none of the {size[0]}x{size[1]} frame")
        return mask > 0

    def _renew_reference(self) -> None:
        memory = SAMPLES * INTERVALS[1]
        self._retired = [t for t in self._retired if self._time - t.last_seen < memory]
        for track in (*self._candidates, *self._alarms, *self._retired):
            track.restore_road(self._background.image, replaced=self._background.replaced)
        self._reference = self.engine.encode(self.processing.prepare(self._background.image))

    def _follow_alarms(
        self, image: np.ndarray, small: np.ndarray, probability: np.ndarray, step: float
    ) -> list[Event]:
        events = []
        for track, dropped in list(self._alarms.items()):
            sight = track.look(small)
            if sight is Sight.OBJECT or track.probability(probability) > self.processing.threshold:
                track.road_seconds = 0
            elif sight is Sight.ROAD:
                track.road_seconds += step
            if track.road_seconds >= CLEAR_SECONDS:
                del self._alarms[track]
                track.last_seen = self._time
                self._retired.append(track)
                when: dict[str, Any] = dict(frame=self._number, time=round(self._time, 3))
                events.append(
                    replace(
                        dropped, event="cleared", **when, before=dropped.after, after=image.copy()
                    )
                )
        return events

    def _follow_candidates(
        self, image: np.ndarray, small: np.ndarray, probability: np.ndarray, step: float
    ) -> list[Event]:
        events, waiting = [], []
        for track in self._candidates:
            score, sight = track.probability(probability), track.look(small)
            seen = sight is Sight.OBJECT and score > self.processing.threshold / 2
            if seen:
                track.seen_seconds += step
                track.score += step * score
                track.last_seen = self._time
                track.alone_seconds = max(
                    0, track.alone_seconds + (step if track.alone(small) else -step)
                )
            lost = self._time - track.last_seen > min(HIDDEN_SECONDS, track.seen_seconds)
            if lost or sight is Sight.ROAD or any(a.explains(track.box) for a in self._alarms):
                continue
            mean_score = track.score / max(track.seen_seconds, 1e-6)
            lasted = self._time - track.since >= self.hold and track.seen_seconds >= self.hold / 2
            free = track.alone_seconds >= self.hold / 4 or track.seen_seconds > ATTENDED_SECONDS
            if seen and lasted and free and mean_score > self.processing.threshold:
                self._alarms[track] = self._dropped(track, image, mean_score)
                events.append(self._alarms[track])
            else:
                waiting.append(track)
        self._candidates = waiting
        return events

    def _dropped(self, track: Track, image: np.ndarray, score: float) -> Event:
        scale = np.tile(np.divide(size_of(image), self._size), 2)
        return Event(
            event="dropped",
            id=next(self._ids),
            frame=self._number,
            time=round(self._time, 3),
            bbox=np.rint(track.box * scale).astype(int).tolist(),
            score=round(score, 3),
            before=resize(self._background.image, size_of(image)),
            after=image.copy(),
        )

    def _add_candidates(
        self, small: np.ndarray, probability: np.ndarray, scale: np.ndarray
    ) -> None:
        mask = (probability > self.processing.threshold).view(np.uint8)
        if not mask.any():
            return
        count, blobs, stats, centres = cv2.connectedComponentsWithStats(mask)
        in_sight = [track for track in self._candidates if track.last_seen == self._time]
        for label in range(1, count):
            box, (x, y) = tuple(stats[label, :4].tolist()), centres[label].astype(int)
            if len(self._candidates) >= MAX_CANDIDATES:
                break
            known = any(track.explains(box) for track in (*in_sight, *self._alarms))
            if not known and self._allowed[y, x] and max(box[2:] * scale) >= self.min_size:
                self._candidates.append(
                    Track(blobs == label, small, self._background.image, self._time)
                )
