"""Measuring `watch` on the user's own recordings."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from mmshadow.errors import InputError, refuse_if_any
from mmshadow.inference.predictor import Predictor
from mmshadow.io.files import VIDEO_SUFFIXES, list_files
from mmshadow.io.frames import Frame
from mmshadow.io.outputs import guard, outputs_below
from mmshadow.io.sources import is_live, open_source
from mmshadow.monitor.drill.labels import read_labels
from mmshadow.monitor.drill.objects import read_cutouts
from mmshadow.monitor.drill.report import Report
from mmshadow.monitor.drill.staging import WIDTH, Stages
from mmshadow.monitor.drill.trials import play, schedule, shortest_recording
from mmshadow.monitor.monitor import Monitor
from mmshadow.workflows.pipeline import with_progress

RESULT, PAGE = "drill.json", "drill.html"
SIZES = (16, 40, 100)


def _recordings(places: Sequence[str | Path]) -> list[Path]:
    """A folder stands for its videos or, if it has none, for one made of its frames."""
    if any(map(is_live, places)):
        raise InputError("drill needs recordings; save some of the stream to a file first")
    found: list[Path] = []
    for path in map(Path, places):
        videos = list_files(path, VIDEO_SUFFIXES, outputs_below(path)) if path.is_dir() else []
        found += videos or [path]
    return list(dict.fromkeys(found))


def _as_far_as_they_go(frames: Iterator[Frame], problems: list[str]) -> Iterator[Frame]:
    try:
        yield from frames
    except InputError as error:
        problems.append(str(error))


def _timed(frames: Iterator[Frame], report: Report, rate: float) -> Iterator[Frame]:
    """The report counts the video that was read, which may be less than a file states."""
    start = report.seconds
    for frame in frames:
        report.seconds = start + frame.time + 1 / rate
        yield frame


def drill(
    predictor: Predictor,
    videos: Sequence[str | Path],
    out: Path,
    *,
    objects: Path | None = None,
    events: Path | None = None,
    sizes: Sequence[int] = SIZES,
    drops: int = 10,
    seed: int = 0,
    fps: float | None = None,
    **options: Any,
) -> Report:
    """Drop objects of each size into each video, and count what the monitor finds.

    Args:
        objects: A folder of cut-outs, in place of drawn objects.
        events: Labels. The videos that it lists are scored on those, and get no pasted objects.
        options: For the `Monitor`.
    """
    if drops < 0 or seed < 0 or not all(2 <= size <= WIDTH / 2 for size in sizes):
        raise InputError(f"--sizes must be from 2 to {WIDTH // 2}, and --drops and --seed from 0")
    paths, hold = _recordings(videos), Monitor(predictor, **options).hold
    cutouts = read_cutouts(objects) if objects else []
    labels = read_labels(events, paths) if events else {}
    sources = {path: open_source(path, rate=fps) for path in paths}
    lengths = {path: (source.length or math.inf) / source.rate for path, source in sources.items()}
    refuse_if_any(
        [
            f"{path}: a drill needs {shortest_recording(hold):g} s of video or more"
            for path in paths
            if lengths[path] < shortest_recording(hold) and path not in labels
        ]
    )
    inputs = [*paths, *filter(None, (objects, events))]
    with guard(out, [RESULT, PAGE, Report.PICTURES], inputs=inputs):
        report = Report(predictor.name, out)
        for path, source in sources.items():
            seconds, sizes = lengths[path], list(dict.fromkeys(sizes))
            if path in labels:
                trials = [label.trial(source.rate) for label in labels[path]]
            else:
                trials = schedule(seconds, hold, sizes, drops)
            ahead = open_source(path, rate=fps).frames
            with closing(source.frames), closing(ahead):
                monitor = Monitor(predictor, **options)
                frames = _as_far_as_they_go(source.frames, report.problems)
                stages = Stages(_as_far_as_they_go(ahead, []), monitor.region)
                shown = with_progress(_timed(frames, report, source.rate), source.length, path.name)
                rng = np.random.default_rng([seed, *path.name.encode(errors="replace")])
                for outcome in play(monitor, shown, stages.at, trials, cutouts, rng):
                    report.add(path, outcome, monitor.outline)
        if report.unplaced and not report.drops:
            report.problems.append("no object could be placed; try other --sizes or --objects")
        report.write(out / RESULT, out / PAGE)
    return report
