"""Carrying the road and the standing alarms over from one monitor to the next."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mmshadow.monitor.alarms import Alarm
from mmshadow.monitor.events import Event, Outline
from mmshadow.monitor.scene import MAX_AWAY_SECONDS, Scene
from mmshadow.monitor.viewpoint import PASSING_SECONDS
from mmshadow.processing.geometry import Size, size_of

Memory = Mapping[str, np.ndarray]
PARTS = ("box", "mask", "with_object", "road")


def remembered(scene: Scene, alarms: Mapping[int, Alarm]) -> dict[str, np.ndarray]:
    return dict(road=scene.road, motion=scene.steadier.motion) | {
        f"{id}_{part}": np.asarray(getattr(alarm, part))
        for id, alarm in alarms.items()
        for part in (PARTS if alarm.lies_in(scene) else (*PARTS, "view"))
    }


class Earlier(NamedTuple):
    """The records of an earlier monitor's standing alarms, and its memory, which may be empty."""

    standing: Sequence[Mapping[str, Any]]
    memory: Memory
    fresh: bool

    def _fits(self, size: Size) -> bool:
        return "road" in self.memory and size_of(self.memory["road"]) == size

    def scene(self, size: Size, hold: float) -> Scene | None:
        if not (self.fresh and self._fits(size)):
            return None
        scene = Scene(self.memory["road"], hold, ready=True)
        # As an established scene, it outlasts a lorry that is passing just now.
        scene.seconds, scene.steadier.motion = PASSING_SECONDS, self.memory["motion"]
        return scene

    def alarms(self, scene: Scene, image: np.ndarray, outline: Outline) -> dict[Alarm, Event]:
        size, image, alarms = size_of(scene.road), image.copy(), {}
        for record in self.standing:
            if self._fits(size) and f"{record['id']}_box" in self.memory:
                box, mask, shown, road = (self.memory[f"{record['id']}_{x}"] for x in PARTS)
                view = self.memory.get(f"{record['id']}_view", self.memory["road"])
                alarm = Alarm(view, tuple(box.tolist()), mask, shown, road, MAX_AWAY_SECONDS)
            else:
                box = np.rint(np.multiply(record["bbox"], size[0] / image.shape[1])).astype(int)
                corner = box[:2].clip(0, np.subtract(size, 2))
                alarm = Alarm.from_box(scene, (*corner.tolist(), *box[2:].clip(1).tolist()))
            fields = {key: record[key] for key in ("event", "id", "frame", "time", "bbox", "score")}
            alarms[alarm] = Event(**fields, before=image, after=image, outline=outline)
        return alarms
