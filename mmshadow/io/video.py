"""Reading and writing video files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from mmshadow.errors import InputError
from mmshadow.io.images import MAX_PIXELS

DEFAULT_RATE = 25.0
# Beyond this many frames, seeking to a key frame beats decoding the way there.
SEEK_DISTANCE = 300
# A longer step back in time is the start of another recording, joined to this one.
CLOCK_RESET_SECONDS = 0.5
# PyAV 19, which Python 3.11 cannot have, takes titles in any encoding and has no such option.
ANY_TITLE: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}


class Frame(NamedTuple):
    number: int
    time: float
    image: np.ndarray


def to_image(frame: av.VideoFrame) -> np.ndarray:
    """BGR pixels, turned upright as a player would show them."""
    image = frame.to_ndarray(format="bgr24")
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))


class Video:
    """A video file. Iterating raises an `InputError` after the last frame if the file is cut."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as (container, stream):
            if stream.width * stream.height > MAX_PIXELS:
                raise InputError(f"{path}: over {MAX_PIXELS // 10**6} megapixels; shrink it")
            self.rate = float(stream.average_rate or stream.guessed_rate or DEFAULT_RATE)
            if stream.duration:
                self.seconds = float(stream.duration * stream.time_base)
            else:
                self.seconds = (container.duration or 0) / av.time_base
            self.length = stream.frames or round(self.seconds * self.rate)
            self._start = float((stream.start_time or 0) * stream.time_base)
            # Matroska gives only the length of the whole file, whose sound may run on.
            self._length_known = bool(stream.duration) or not container.streams.audio
            if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration to match.
                self.seconds = self.length / self.rate

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such file")
        try:
            with av.open(str(self.path.absolute()), **ANY_TITLE) as container:
                if not container.streams.video:
                    raise InputError(f"{self.path}: has no video stream")
                yield container, container.streams.video[0]
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: not a whole video ({error.strerror})") from error

    def __iter__(self) -> Iterator[Frame]:
        time = end = offset = 0.0
        with self._open() as (container, stream):
            for number, frame in enumerate(container.decode(stream)):
                stamp = number / self.rate if frame.time is None else frame.time - self._start
                if stamp + offset < time - CLOCK_RESET_SECONDS:
                    offset = end - stamp
                time = max(time, stamp + offset)
                end = time + max(1 / self.rate, float(frame.duration * stream.time_base))
                yield Frame(number, time, to_image(frame))
        if end == 0 or (self._length_known and end < self.seconds - max(0.2, 3 / self.rate)):
            raise InputError(f"{self.path}: is cut short at {end:.1f} s of {self.seconds:.1f} s")

    def frames_at(self, numbers: Iterable[int]) -> Iterator[np.ndarray]:
        """The frames at these ascending places on the time line."""
        with self._open() as (container, stream):
            frames, position = container.decode(stream), -1
            for number in numbers:
                if number - position > SEEK_DISTANCE:
                    target = (self._start + (number - 2) / self.rate) / stream.time_base
                    container.seek(int(target), stream=stream)
                    frames = container.decode(stream)
                while position < number:
                    if (found := next(frames, None)) is None:
                        raise InputError(
                            f"{self.path}: ends before frame {number} of {self.length}"
                        )
                    frame = found
                    known = frame.time is not None
                    position = (
                        round((frame.time - self._start) * self.rate) if known else position + 1
                    )
                yield to_image(frame)


class VideoWriter:
    """H.264 in fragmented MP4, which plays up to its last fragment even if it is never closed."""

    def __init__(self, path: Path, rate: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        options = {"movflags": "frag_keyframe+empty_moov"}
        self.container = av.open(str(path.absolute()), "w", options=options)
        self.stream = self.container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), options={"preset": "ultrafast"}
        )
        self.count = 0

    def write(self, image: np.ndarray) -> None:
        # H.264 needs even sides.
        height, width = image.shape[:2]
        image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self.count == 0:
            self.stream.height, self.stream.width = image.shape[:2]
        frame = av.VideoFrame.from_ndarray(image, format="bgr24")
        frame.pts, self.count = self.count, self.count + 1
        self.container.mux(self.stream.encode(frame))

    def close(self) -> None:
        if self.count:
            self.container.mux(self.stream.encode())
        self.container.close()
