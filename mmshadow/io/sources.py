"""Frames from a file, a folder, a camera or a stream."""

import logging
import re
import threading
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from mmshadow.errors import InputError, refuse_if_any
from mmshadow.io.files import list_files
from mmshadow.io.images import read_image
from mmshadow.io.video import ANY_TITLE, DEFAULT_RATE, Frame, Video, to_image

TIMEOUT_SECONDS = 10.0
RETRY_SECONDS = 1.0
PLAYLISTS = ("hls", "dash")

logger = logging.getLogger("mmshadow")


class Source(NamedTuple):
    frames: Generator[Frame, None, None]
    rate: float
    length: int | None


def redact(url: str) -> str:
    """Only the scheme and the host: cameras put passwords in the path and the query too."""
    scheme, _, rest = url.partition("://")
    authority = re.split(r"[/?#]", rest)[0]
    # With an @ further on, what looks like the host may be part of a password.
    certain = authority.count("@") == rest.count("@")
    return f"{scheme}://{authority.rpartition('@')[2] if certain else '...'}"


def _folder_frames(paths: list[Path], rate: float) -> Generator[Frame, None, None]:
    problems = []
    for number, path in enumerate(paths):
        try:
            yield Frame(number, number / rate, read_image(path))
        except InputError as error:
            problems.append(str(error))
    refuse_if_any(problems)


class RecordingEnded(Exception):
    """The URL was that of a recording, so there is nothing to reconnect to."""


def _at_their_own_pace(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    due, before = time.monotonic(), None
    for frame in frames:
        if before is not None and frame.time is not None:
            due += min(max(frame.time - before, 0), RETRY_SECONDS)
            time.sleep(max(due - time.monotonic(), 0))
        before = frame.time
        yield frame


def _is_recording(file: av.container.InputContainer) -> bool:
    """A live MP4 has a duration too, but no size. A snapshot is fetched again and again."""
    if file.format.name in (*PLAYLISTS, "rtsp"):
        return bool(file.duration)
    return (file.size or 0) > 0 and not file.format.name.endswith(("image2", "_pipe"))


def _stream_images(url: str) -> Generator[np.ndarray, None, None]:
    options, recorded = {"rtsp_flags": "prefer_tcp"}, False
    try:
        with av.open(url, options=options, timeout=TIMEOUT_SECONDS, **ANY_TITLE) as file:
            if not file.streams.video:
                raise ConnectionError("no video in the stream")
            frames, recorded = file.decode(video=0), _is_recording(file)
            # These arrive in bursts, of which only the last frame would be seen.
            bursts = recorded or file.format.name in PLAYLISTS
            yield from map(to_image, _at_their_own_pace(frames) if bursts else frames)
            if recorded:
                raise RecordingEnded
    except av.FFmpegError as error:
        # The error's own text holds the whole URL.
        if recorded:  # Connecting again would replay it from the start, for ever.
            raise InputError(f"{redact(url)}: the recording broke off ({error.strerror})") from None
        raise ConnectionError(error.strerror) from None


def _camera_images(index: int) -> Generator[np.ndarray, None, None]:
    camera = cv2.VideoCapture(index)
    try:
        while (grabbed := camera.read())[0]:
            yield grabbed[1]
    finally:
        camera.release()


class LiveReader(threading.Thread):
    """Keeps only the newest frame, so a slow consumer skips frames. Reconnects after a break."""

    def __init__(self, name: str, connect: Callable[[], Iterator[np.ndarray]]) -> None:
        super().__init__(name=name, daemon=True)
        self.connect = connect
        self.arrived, self.stopped = threading.Condition(), threading.Event()
        self.newest: Frame | Exception | None = None

    def _offer(self, item: Frame | Exception) -> None:
        with self.arrived:
            self.newest = item
            self.arrived.notify()

    def run(self) -> None:
        number, started = 0, time.monotonic()
        while not self.stopped.is_set():
            reason, before = "no more frames", number
            try:
                for image in self.connect():
                    if self.stopped.is_set():
                        return
                    self._offer(Frame(number, time.monotonic() - started, image))
                    number += 1
            except ConnectionError as error:
                reason = str(error)
            except Exception as error:  # Raised again in the consumer, which would wait forever.
                return self._offer(error)
            if number == 0:
                return self._offer(InputError(f"{self.name}: gives no video ({reason})"))
            if number > before:
                logger.warning("%s: %s; reconnecting", self.name, reason)
            self.stopped.wait(RETRY_SECONDS)

    def frames(self) -> Generator[Frame, None, None]:
        self.start()
        try:
            while True:
                with self.arrived:
                    item = self.arrived.wait_for(lambda: self.newest)
                    self.newest = None
                if isinstance(item, RecordingEnded):
                    return
                if isinstance(item, Exception):
                    raise item
                if item is not None:
                    yield item
        finally:
            self.stopped.set()
            self.join(RETRY_SECONDS)


def open_source(source: str | Path, *, rate: float | None = None) -> Source:
    """A video file, a folder of frames, a camera's number or a URL. `rate` serves a folder."""
    text, path = str(source), Path(source)
    rate = DEFAULT_RATE if rate is None else rate
    if "://" in text:
        return Source(LiveReader(redact(text), lambda: _stream_images(text)).frames(), rate, None)
    if path.is_dir():
        if not (paths := list_files(path)):
            raise InputError(f"{path}: holds no images")
        return Source(_folder_frames(paths, rate), rate, len(paths))
    if text.isdecimal() and not path.exists():
        reader = LiveReader(f"camera {text}", lambda: _camera_images(int(text)))
        return Source(reader.frames(), rate, None)
    if not path.exists() and "@" in text:
        raise InputError("no such video file; a URL starts with a scheme such as rtsp://")
    video = Video(path)
    return Source((frame for frame in video), video.rate, video.length)
