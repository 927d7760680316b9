"""A drill's figures, with a picture of every drop and every false alarm."""

import json
import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmshadow.io.files import whole_file
from mmshadow.io.images import write_image
from mmshadow.monitor.drill.trials import Trial
from mmshadow.monitor.events import Event, Outline, mark
from mmshadow.monitor.pages import render
from mmshadow.visualization.overlays import YELLOW, draw_boxes


@dataclass
class Report:
    """`seconds` is the length of the recordings, and `trial_seconds` that of all their replays."""

    PICTURES = "pictures"

    model: str
    out: Path
    seconds: float = 0.0
    trial_seconds: float = 0.0
    unplaced: int = 0
    drops: list[dict[str, Any]] = field(default_factory=list)
    alarms: list[dict[str, Any]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def _picture(self, image: np.ndarray) -> str:
        name = f"{self.PICTURES}/{len(self.drops) + len(self.alarms):04d}.jpg"
        write_image(self.out / name, image)
        return name

    def _add_alarm(self, video: Path, event: Event, kind: str, *, replay: bool = False) -> None:
        picture = self._picture(mark(event.after, [event], event.outline))
        self.alarms.append(
            dict(video=video.name, kind=kind, replay=replay, time=event.time, bbox=event.bbox)
            | dict(score=event.score, picture=picture)
        )

    def add(self, video: Path, outcome: Trial | Event, outline: Outline) -> None:
        if isinstance(outcome, Event):
            return self._add_alarm(video, outcome, "false")
        if not outcome.placed:
            self.unplaced += 1
            return
        alarm, pasted = outcome.alarm, outcome.size is not None
        shown = alarm.after if alarm else outcome.picture
        if shown is None:
            raise_at = f"{video}: ends before the event at {outcome.start:.1f} s; correct its label"
            return self.problems.append(raise_at)
        x, y, width, height = outcome.bbox
        shown = draw_boxes(shown, np.array([[x, y, x + width, y + height]]), [""], [YELLOW])
        self.drops.append(
            dict(
                video=video.name,
                size=outcome.size,
                time=round(outcome.start, 3),
                bbox=[round(value) for value in outcome.bbox],
                result="hidden" if outcome.hidden else "found" if alarm else "missed",
                delay=round(alarm.time - outcome.start, 3) if alarm else None,
                picture=self._picture(mark(shown, [alarm] if alarm else [], outline)),
            )
        )
        self.trial_seconds += outcome.end - outcome.start if pasted else 0
        for kind, events in dict(repeated=outcome.repeated, false=outcome.false).items():
            for event in events:
                self._add_alarm(video, event, kind, replay=pasted)

    def _by_size(self, size: int | None) -> dict[str, Any]:
        drops = [x for x in self.drops if x["size"] == size and x["result"] != "hidden"]
        delays = [x["delay"] for x in drops if x["result"] == "found"]
        return dict(
            size=size,
            drops=len(drops),
            found=len(delays),
            median_delay=round(statistics.median(delays), 2) if delays else None,
        )

    def record(self) -> dict[str, Any]:
        # The alarms that a drop adds are counted over the replays, and the others once.
        added = sum(alarm["replay"] for alarm in self.alarms)
        rate = (len(self.alarms) - added) / max(self.seconds, 1e-9) + added / (
            self.trial_seconds or 1
        )
        sizes = sorted({drop["size"] for drop in self.drops}, key=lambda size: size or 0)
        return dict(
            model=self.model,
            sizes=list(map(self._by_size, sizes)),
            hidden=sum(drop["result"] == "hidden" for drop in self.drops),
            unplaced=self.unplaced,
            seconds=round(self.seconds, 1),
            replay_seconds=round(self.trial_seconds, 1),
            false_alarms=sum(alarm["kind"] == "false" for alarm in self.alarms),
            repeated_alarms=sum(alarm["kind"] == "repeated" for alarm in self.alarms),
            false_alarms_per_hour=round(3600 * rate, 1),
            drops=self.drops,
            alarms=self.alarms,
        )

    def table(self) -> list[list[str]]:
        return [["size", "drops", "found", "share", "median delay"]] + [
            [
                f"{row['size']} pixels" if row["size"] else "labelled",
                str(row["drops"]),
                str(row["found"]),
                f"{row['found'] / row['drops']:.0%}" if row["drops"] else "-",
                "-" if row["median_delay"] is None else f"{row['median_delay']:.1f} s",
            ]
            for row in self.record()["sizes"]
        ]

    def lines(self) -> list[str]:
        record = self.record()
        lines = [
            f"{record['false_alarms']} false and {record['repeated_alarms']} repeated alarms in "
            f"{self.seconds:.0f} s of video and {self.trial_seconds:.0f} s of replays: "
            f"{record['false_alarms_per_hour']:g} an hour."
        ]
        if not self.alarms and self.seconds:
            # The rule of three: the 95% limit of a rate when nothing was seen.
            limit = 3 * 3600 / self.seconds
            lines.append(f"This much video cannot rule out {limit:.1f} false alarms an hour.")
        if record["hidden"]:
            lines.append(f"Traffic hid {record['hidden']} more drops, which are not counted.")
        if self.unplaced:
            lines.append(
                f"{self.unplaced} more drops are not counted: they did not fit in the picture, "
                "or would not have shown on this road."
            )
        return lines

    def write(self, result: Path, page: Path) -> None:
        record = self.record()
        html = render("drill.html", report=record, table=self.table(), lines=self.lines())
        for path, text in ((result, json.dumps(record, indent=1)), (page, html)):
            with whole_file(path) as partial:
                partial.write_text(text, "utf-8", "replace")
        shown = {entry["picture"] for entry in (*self.drops, *self.alarms)}
        for path in (self.out / self.PICTURES).glob("*.jpg"):
            if re.fullmatch(r"\d{4,}", path.stem) and f"{self.PICTURES}/{path.name}" not in shown:
                path.unlink()
