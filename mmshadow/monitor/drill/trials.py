"""Playing a recording as it is, and again from moments at which an object is dropped."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmshadow.io.frames import Frame
from mmshadow.monitor.drill.staging import SLIDE_SECONDS, WIDTH, Drop, Stage
from mmshadow.monitor.events import Event
from mmshadow.monitor.monitor import Monitor, feed_together

# The first drop comes this late if the recording allows, and never before the earliest.
LEAD_SECONDS, EARLIEST_SECONDS = 3.0, 1.25
# An object is missed if it has raised no alarm this long after the hold.
PATIENCE_SECONDS, LEAST_PATIENCE = 6.0, 0.5
# Labelled boxes and times are approximate.
SLACK_PIXELS, SLACK_SECONDS = 5, 2


@dataclass(kw_only=True)
class Trial:
    """One object, pasted or labelled. `size` is at a width of 480, and None for a labelled one."""

    size: int | None
    start: float
    end: float
    bbox: Sequence[float]
    # Where the newest frame of a shaking camera shows a pasted object.
    now: Sequence[float] | None = None
    alarm: Event | None = None
    # Further alarms on the object, and others that the recording as it is does not raise.
    repeated: list[Event] = field(default_factory=list)
    false: list[Event] = field(default_factory=list)
    picture: np.ndarray | None = None
    in_sight: list[bool] = field(default_factory=list)

    @property
    def hidden(self) -> bool:
        """Traffic covered it for most of its time, so it says nothing of the model."""
        return 2 * sum(self.in_sight) < len(self.in_sight)

    @property
    def placed(self) -> bool:
        """False if no object of its size could be made to show in a lane."""
        return len(self.bbox) > 0

    def take(self, event: Event) -> bool:
        """Count an alarm if it is on this object while that lies there."""
        slack, box = SLACK_SECONDS if self.size is None else 0, self.now or self.bbox
        if not (self.start - slack <= event.time <= self.end and near(event.bbox, box)):
            return False
        if self.alarm is None:
            self.alarm, self.bbox = event, box
        else:
            self.repeated.append(event)
        return True


def near(one: Sequence[float], other: Sequence[float]) -> bool:
    return all(
        -one[axis + 2] - SLACK_PIXELS < one[axis] - other[axis] < other[axis + 2] + SLACK_PIXELS
        for axis in (0, 1)
    )


def shortest_recording(hold: float) -> float:
    return EARLIEST_SECONDS + hold + LEAST_PATIENCE


def schedule(seconds: float, hold: float, sizes: Sequence[int], count: int) -> list[Trial]:
    """`count` drops of each size, spread over a recording of this length."""
    span = hold + PATIENCE_SECONDS
    first = np.clip(seconds - span + LEAD_SECONDS, EARLIEST_SECONDS, LEAD_SECONDS)
    starts = np.linspace(first, max(first, seconds - span), count * len(sizes)).tolist()
    return [
        Trial(size=size, start=start, end=min(start + span, seconds), bbox=())
        for start, size in zip(starts, itertools.cycle(sizes))
    ]


class Replay(NamedTuple):
    trial: Trial
    monitor: Monitor
    stage: Stage
    drop: Drop

    def with_object(self, frame: Frame, rng: np.random.Generator) -> Frame:
        trial, monitor, stage, drop = self
        stage.follow(frame.image)
        image = stage.paste(drop, frame.time - trial.start, rng)
        trial.in_sight.append(not stage.hides(drop))
        trial.now = stage.in_frame(drop.box)
        if trial.picture is None or (frame.time <= trial.start + monitor.hold and not trial.alarm):
            trial.picture, trial.bbox = image, trial.now
        return Frame(frame.number, frame.time, image.view)


def play(
    monitor: Monitor,
    frames: Iterable[Frame],
    stage_at: Callable[[float], Stage],
    planned: Sequence[Trial],
    cutouts: Sequence[Path],
    rng: np.random.Generator,
) -> Iterator[Trial | Event]:
    """Each trial as it ends, and each alarm that is not a trial's.

    A pasted object is shown to a copy of the monitor, so trials do not disturb each other.
    """
    labelled = [trial for trial in planned if trial.size is None]
    waiting = [trial for trial in planned if trial.size is not None]
    running: list[Replay] = []
    plain: list[Event] = []

    def finished(trial: Trial) -> Trial:
        others = [event.bbox for event in plain if event.time > trial.start - SLACK_SECONDS]
        trial.false = [x for x in trial.false if not any(near(x.bbox, box) for box in others)]
        return trial

    for frame in frames:
        if not monitor.wants(frame.time):
            continue
        while waiting and waiting[0].start - SLIDE_SECONDS <= frame.time:
            trial, stage = waiting.pop(0), stage_at(frame.time)
            stage.follow(frame.image)
            if drop := stage.place((trial.size or 0) * stage.size[0] / WIDTH, cutouts, rng):
                running.append(Replay(trial, monitor.fork(), stage, drop))
            else:
                yield trial
        feeds = [(monitor, frame), *((x.monitor, x.with_object(frame, rng)) for x in running)]
        own, *others = (
            [x for x in events if x.event == "dropped"] for events in feed_together(feeds)
        )
        for (trial, *_), events in zip(running, others, strict=True):
            trial.false += [event for event in events if not trial.take(event)]
        plain = [
            x for x in plain if x.time > frame.time - monitor.hold - 2 * PATIENCE_SECONDS
        ] + own
        for event in own:
            # An object that has no alarm yet comes first.
            if not any(x.take(event) for x in sorted(labelled, key=lambda x: x.alarm is not None)):
                yield event
        for trial in labelled:
            if trial.picture is None and frame.time >= min(trial.start + monitor.hold, trial.end):
                trial.picture = frame.image
        yield from (finished(x.trial) for x in running if x.trial.end <= frame.time)
        running = [x for x in running if x.trial.end > frame.time]
    yield from (finished(x.trial) for x in running)
    yield from labelled
