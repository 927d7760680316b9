"""Watching one source or many, with the events written and delivered as they happen."""

import math
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from mmshadow.errors import InputError, refuse_if_any
from mmshadow.inference.predictor import Predictor
from mmshadow.io.files import set_aside, try_each
from mmshadow.io.images import write_image
from mmshadow.io.outputs import guard
from mmshadow.io.sources import is_live, open_source
from mmshadow.monitor.events import draw_preview
from mmshadow.monitor.monitor import LOOK_SECONDS, Ids, Monitor
from mmshadow.monitor.region import outline_of, region_mask
from mmshadow.monitor.service import media
from mmshadow.monitor.service.camera import Camera
from mmshadow.monitor.service.delivery import Broker, Courier, Sink, Webhook
from mmshadow.monitor.service.feeds import open_feed
from mmshadow.monitor.service.log import EventLog, Record
from mmshadow.monitor.service.settings import (
    SUFFIXES,
    CameraSettings,
    Settings,
    expand,
    read_settings,
)
from mmshadow.monitor.service.station import PAGE, STATUS, Station
from mmshadow.monitor.service.summary import Summary
from mmshadow.processing.geometry import Size, size_of
from mmshadow.workflows.pipeline import with_progress

EVENTS, STATE, VIDEO = "events.jsonl", "state", "annotated.mp4"
ENTRIES = (EVENTS, STATE, PAGE, STATUS, media.SNAPSHOTS, media.CLIPS)
# How long delivery may take to catch up: after the last frame, and when told to stop.
FINISH_SECONDS, STOP_SECONDS = 30.0, 2.0
# A live recording takes this many frames for each that is looked at.
RECORDED_PER_LOOK = 6


def _is_list(source: str | Path) -> bool:
    return not is_live(source) and Path(source).suffix.lower() in SUFFIXES


def _settings(source: str | Path, options: dict[str, Any]) -> Settings:
    options = {key: value for key, value in options.items() if value is not None}
    if _is_list(source):
        return read_settings(Path(source), options)
    text = str(source) if Path(source).exists() else expand(str(source))
    # A mistyped address is not live, and its stem may hold a password.
    name = Path(text).resolve().stem if not is_live(text) and Path(text).exists() else "camera"
    return Settings(cameras=[CameraSettings(name=name, source=text, **options)])


def _inputs(source: str | Path, settings: Settings) -> list[Path]:
    return [Path(x) for x in (source, *(x.source for x in settings.cameras)) if not is_live(x)]


def _sinks(settings: Settings, webhook: str | None, mqtt: str | None) -> list[Sink]:
    webhook = expand(webhook) if webhook else settings.webhook
    mqtt = expand(mqtt) if mqtt else settings.mqtt
    return [*([Webhook(webhook)] if webhook else []), *([Broker(mqtt)] if mqtt else [])]


def watch(
    predictor: Predictor,
    source: str | Path,
    out: Path,
    *,
    save_video: bool = False,
    webhook: str | None = None,
    mqtt: str | None = None,
    max_disk: float = 2.0,
    heartbeat: float = 60.0,
    size: Size | None = None,
    **options: Any,
) -> Generator[Record, None, None]:
    """Yields each event once it is in the log.

    Args:
        source: A video, a folder of frames, a camera's number, a URL, or a YAML list of these.
        max_disk: The gigabytes that pictures and videos may take.
        options: Fields of `CameraSettings`, for every camera that does not set its own.
    """
    if not (max_disk > 0 and 0 < heartbeat < math.inf):
        raise InputError("--max-disk and --heartbeat must be more than 0")
    settings, ids = _settings(source, options), Ids()
    sinks = _sinks(settings, webhook, mqtt)
    live = any(is_live(camera.source) for camera in settings.cameras)
    # A service carries on from its last run. A recording is watched afresh.
    service = live or _is_list(source)
    with ExitStack() as stack:
        parts = []
        for camera in settings.cameras:
            try:
                monitor = Monitor(predictor, **camera.for_monitor(), size=size, ids=ids)
                parts.append((camera, stack.enter_context(closing(open_feed(camera))), monitor))
            except InputError as error:
                if not _is_list(source):
                    raise
                raise InputError(f"{source}: camera {camera.name!r}: {error}") from None

        videos = [media.RECORDINGS if service else VIDEO] if save_video else []
        entries = [*ENTRIES, *videos]
        folder = stack.enter_context(guard(out, entries, inputs=_inputs(source, settings)))
        own = [out / x for x in {*entries, VIDEO} if (out / x).exists() and folder.owns(x)]
        if own and not service:
            set_aside(own, out)
        (out / STATE).mkdir(exist_ok=True)
        log = stack.enter_context(closing(EventLog(out / EVENTS, out / STATE / "reserve")))
        summary = Summary(log.records(), settings.cameras[0].name)
        store, ids.last = media.Media(out, max_disk * 1e9), summary.last_id

        couriers = [Courier(sink, log, out / STATE) for sink in sinks]
        for courier in couriers:
            courier.start()
            stack.callback(courier.finish, STOP_SECONDS)
        cameras = []
        for camera, feed, monitor in parts:
            recorder = media.Recorder(
                store, camera.file_name, feed.rate, None if service else out / VIDEO
            )
            memory = out / STATE / f"{camera.file_name}.npz"
            working = Camera(camera, feed, monitor, store, memory, recorder if save_video else None)
            working.resume(summary.standing(camera.name), summary.causes.get(camera.name))
            cameras.append(stack.enter_context(closing(working)))

        pace = LOOK_SECONDS / (RECORDED_PER_LOOK if save_video else 1) if live else 0
        station = Station(cameras, log, summary, couriers, pace=pace, heartbeat=heartbeat)
        stack.callback(station.publish, "stopped")
        rounds = None if live else round(max(feed.seconds for _, feed, _ in parts) / LOOK_SECONDS)
        for records in with_progress(station.rounds(), rounds, predictor.name):
            yield from records
        _deliver_the_rest(couriers, log)


def _deliver_the_rest(couriers: Sequence[Courier], log: EventLog) -> None:
    for courier in couriers:
        courier.finish(FINISH_SECONDS)
    if names := [courier.sink.name for courier in couriers if courier.behind]:
        raise InputError(f"{' and '.join(names)}: did not take every event; all are in {log.path}")


def preview(source: str | Path, out: Path, **options: Any) -> list[Path]:
    """Draw each camera's region on one of its frames, with a grid to read points from."""
    settings = _settings(source, options)
    with guard(out, inputs=_inputs(source, settings)) as folder:

        def draw(camera: CameraSettings) -> Path:
            name = f"previews/{camera.file_name}.jpg"
            try:
                with closing(open_source(camera.source, rate=camera.fps).frames) as frames:
                    # A camera's first frames may be black.
                    for frame in frames:
                        if frame.time >= 1:
                            break
                outline = outline_of(region_mask(camera.region, size_of(frame.image)))
            except InputError as error:
                raise InputError(f"camera {camera.name!r}: {error}") from None
            with folder.writing(name) as path:
                write_image(path, draw_preview(frame.image, outline))
            return out / name

        paths, problems = try_each(draw, settings.cameras)
    refuse_if_any(problems)
    return paths
