"""Events found, false alarms and delay: `watch` beside a two-background MOG2 baseline.

Usage: alarms.py MODEL EVENTS.json VIDEO...

EVENTS.json maps a video's file name to its objects, each with `box` (x, y, w, h), `first_frame`
and, if it is taken away, `last_frame`. A video that it leaves out should raise nothing.
"""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import mmshadow
from mmshadow.inference.monitor import Monitor
from mmshadow.io.video import Video

Alarm = tuple[int, list[int]]
# Labelled boxes and frames are approximate.
SLACK_PIXELS, SLACK_SECONDS = 5, 2
HOLD_SECONDS, MIN_SIDE = 2, 6


def near(one: list[int], other: list[int]) -> bool:
    return all(
        -one[axis + 2] - SLACK_PIXELS < one[axis] - other[axis] < other[axis + 2] + SLACK_PIXELS
        for axis in (0, 1)
    )


def mog2_alarms(video: Video) -> Iterator[Alarm]:
    """What a quick background has absorbed and a slow one has not, for two seconds."""
    quick, slow = cv2.createBackgroundSubtractorMOG2(), cv2.createBackgroundSubtractorMOG2()
    evidence: Any = 0
    standing: list[list[int]] = []
    for frame in video:
        # MOG2 absorbs a colour after 0.1 / rate frames: here half a second, and one minute.
        moving = quick.apply(frame.image, learningRate=0.2 / video.rate) == 255
        settling = frame.time < 2
        new = slow.apply(frame.image, learningRate=-1 if settling else 0.1 / 60 / video.rate) == 255
        limit = HOLD_SECONDS * video.rate
        evidence = np.clip(evidence + np.where(new & ~moving, 1, -1), 0, limit)
        still = cv2.morphologyEx(
            (evidence >= limit).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
        )
        standing = [[x, y, w, h] for x, y, w, h in standing if evidence[y : y + h, x : x + w].any()]
        for box in cv2.connectedComponentsWithStats(still)[2][1:, :4].tolist():
            if max(box[2:]) >= MIN_SIDE and not any(near(box, other) for other in standing):
                standing.append(box)
                yield frame.number, box


def model_alarms(video: Video, predictor: Any) -> Iterator[Alarm]:
    monitor = Monitor(predictor, rate=video.rate)
    for frame in video:
        for event in monitor.feed(frame.image, time=frame.time, number=frame.number):
            print(f"  {event.record()}", file=sys.stderr)
            if event.event == "dropped":
                yield event.frame, event.bbox


def score(alarms: list[Alarm], objects: list[dict[str, Any]], rate: float) -> str:
    """An object takes the first alarm on it while it lies there. Every other alarm is false."""
    free, delays = list(alarms), []
    for item in objects:
        first, last = item["first_frame"], item.get("last_frame", np.inf)
        for frame, box in free:
            if first - SLACK_SECONDS * rate <= frame <= last and near(box, item["box"]):
                delays.append((frame - first) / rate)
                free.remove((frame, box))
                break
    delay = f"{statistics.median(delays):.1f} s" if delays else "none"
    return f"found {len(delays)} of {len(objects)}, {len(free)} false, median delay {delay}"


def main(model: str, events: str, *videos: str) -> None:
    predictor, truth = mmshadow.load(model), json.loads(Path(events).read_bytes())
    for video in map(Video, map(Path, videos)):
        for name, alarms in ((model, model_alarms(video, predictor)), ("MOG2", mog2_alarms(video))):
            start = time.perf_counter()
            result = score(list(alarms), truth.get(video.path.name, []), video.rate)
            each = 1000 * (time.perf_counter() - start) / video.length
            print(f"{video.path.name}, {name}: {result}; {each:.1f} ms a frame", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
