"""Reading and writing video files."""

import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer

from mmshadow.errors import InputError
from mmshadow.io.frames import DEFAULT_RATE, Frame
from mmshadow.io.images import MAX_PIXELS
from mmshadow.io.scaling import Scale

# Beyond this many frames, seeking to a key frame beats decoding the way there.
SEEK_DISTANCE = 300
# A longer step back in time is the start of another recording, joined to this one. So is a longer
# step forward in a format that allows for joins, such as MPEG-TS.
STEP_BACK_SECONDS, STEP_FORWARD_SECONDS = 0.5, 10.0
# Frames that are missing for longer than this were lost, and are not an uneven rate.
GAP_SECONDS, GAP_FRAMES = 0.2, 3
# Faults closer together than this are one place.
PLACE_SECONDS = 1.0
MAX_READ_ERRORS, MAX_PLACES_NAMED = 100, 5
TICKS, PIXELS_PER_THREAD = 90_000, 10**6
# PyAV 19, which Python 3.11 cannot have, takes titles in any encoding and has no such option.
ANY_TITLE: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}

logger = logging.getLogger("mmshadow")


def to_image(frame: av.VideoFrame, scale: Scale) -> np.ndarray:
    """8-bit BGR pixels, turned upright as a player would show them."""
    layout = frame.format
    grey = sum(not part.is_alpha for part in layout.components) == 1 and not layout.has_palette
    # Deep YUV is a graded picture that fills its range. The others may be a sensor's raw counts.
    raw = layout.components[0].bits > 8 and (grey or layout.is_rgb or scale.thermal)
    deep = ("grayf32le" if "f32" in layout.name else "gray16le") if grey else "bgr48le"
    pixels = frame.to_ndarray(format=deep if raw else "bgr24")
    return scale(np.rot90(pixels, round(frame.rotation / 90)))


def conceal_damage(stream: av.VideoStream) -> None:
    """On PyAV's default of slice threads, H.264 neither mends damage nor tells of it."""
    if (context := stream.codec_context) is not None and context.name == "h264":
        context.thread_type = "FRAME"
        context.thread_count = min(4, 1 + stream.width * stream.height // PIXELS_PER_THREAD)


def decode(packet: av.Packet) -> list[av.VideoFrame] | None:
    """The frames that this packet completes, or None if it is damaged."""
    try:
        return packet.decode()  # type: ignore[return-value]
    except av.FFmpegError:
        return None


class _Clock:
    """Seconds from the first frame, which never run back, out of a file's time stamps."""

    def __init__(self, stream: av.VideoStream, rate: float) -> None:
        self.unit, self.interval = float(stream.time_base or 0), 1 / rate
        self.offset = -(stream.start_time or 0) * self.unit
        self.may_jump = stream.container.format.name in ("mpegts", "mpeg", "dhav")
        self.time = self.end = self.gap = 0.0
        self.steady = True

    def is_past(self, stamp: int | None) -> bool:
        return stamp is not None and stamp * self.unit + self.offset < self.time

    def place(self, stamp: int | None, duration: int | None) -> float:
        time = self.end if stamp is None else stamp * self.unit + self.offset
        jumped = self.may_jump and time > self.end + STEP_FORWARD_SECONDS
        if stamp is None or jumped or time < self.time - STEP_BACK_SECONDS:
            self.offset, time, self.steady = self.offset + self.end - time, self.end, False
        self.gap, self.time = time - self.end, max(self.time, time)
        self.end = self.time + ((duration or 0) * self.unit or self.interval)
        return self.time


class _Survey(NamedTuple):
    seconds: float
    steady: bool


class _Reading:
    """One pass over a file. It goes on past damage, and notes where that was."""

    def __init__(self, stream: av.VideoStream, rate: float) -> None:
        self.stream, self.clock = stream, _Clock(stream, rate)
        self.container: InputContainer = stream.container  # type: ignore[assignment]
        self.kind = self.container.format.name.split(",")[0]
        # AVI stores only the order of decoding, not that in which frames are shown.
        self.stamped = not (self.kind == "avi" and stream.codec_context.has_b_frames)
        self.damaged: list[float] = []
        self.gaps: list[float] = []
        self.smeared = False
        self.longest_gap = max(GAP_SECONDS, GAP_FRAMES / rate)
        # The latest time stamp of each stream, in seconds.
        self.reached: dict[int, float] = {}

    def _note_damage(self) -> None:
        self.smeared = True
        if not self.damaged or self.clock.end > self.damaged[-1] + PLACE_SECONDS:
            self.damaged.append(self.clock.end)

    def packets(self) -> Iterator[av.Packet]:
        errors = 0
        while errors < MAX_READ_ERRORS:
            try:
                for packet in self.container.demux():
                    index = packet.stream_index
                    if packet.pts is not None and packet.time_base:
                        end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                        errors, self.reached[index] = 0, max(end, self.reached.get(index, end))
                    if index == self.stream.index and packet.size:
                        yield packet
                return
            except (av.FFmpegError, IndexError):  # PyAV's, for a stream that damage made up.
                errors += 1
                self._note_damage()

    def frames(self, *, steady: bool) -> Iterator[tuple[float, av.VideoFrame]]:
        """In a `steady` file time never steps back, but for frames that damage has held up."""
        flush = av.Packet()
        flush.stream = self.stream
        for packet in chain(self.packets(), [flush]):
            frames = decode(packet)
            self.smeared &= not packet.is_keyframe
            if frames is None or packet.is_corrupt:
                self._note_damage()
            for frame in frames or ():
                stamp, duration = (frame.pts, frame.duration) if self.stamped else (None, None)
                if frame.is_corrupt:
                    self._note_damage()
                if steady and self.damaged and self.clock.is_past(stamp):
                    continue
                before = self.clock.end
                time = self.clock.place(stamp, duration)
                # Without an index of its frames, a file passes over damage with no error.
                indexed = self.kind in ("mov", "avi")
                if not indexed and self.clock.gap > self.longest_gap:
                    self.gaps.append(before)
                yield time, frame

    def missing_seconds(self) -> float:
        """By how much the file is shorter than its header says."""
        stream, kind = self.stream, self.kind
        unit, own = self.clock.unit, self.reached.get(stream.index, 0.0)
        if kind == "mov":
            return ((stream.start_time or 0) + (stream.duration or 0)) * unit - own
        # FFmpeg shortens a cut AVI's duration to match. One that was piped counts 2^30 frames.
        if kind == "avi" and stream.frames < 2**30:
            return stream.frames * unit - own
        # These give the end of the longest stream, which may be the sound. A stream's own duration
        # there is FFmpeg's guess from the bit rate.
        if kind in ("matroska", "flv") and not stream.duration:
            end = (self.container.duration or 0) / av.time_base
            return end - max(self.reached.values(), default=0.0)
        return 0.0


class Video:
    """A video file. `rate` overrides its own timing.

    Iterating skips damage and then logs where it was. If the file is cut, it raises an `InputError`
    after the last frame.
    """

    def __init__(self, path: Path, *, rate: float | None = None, thermal: bool = False) -> None:
        self.path, self.thermal, self._retimed = path, thermal, rate is not None
        with self._open() as stream:
            if stream.width * stream.height > MAX_PIXELS:
                raise InputError(f"{path}: over {MAX_PIXELS // 10**6} megapixels; shrink it")
            # Either may be a multiple of the true rate.
            rates = filter(None, (stream.average_rate, stream.guessed_rate))
            self._own_rate = float(min(rates, default=DEFAULT_RATE))
        self.rate = rate or self._own_rate

    @contextmanager
    def _open(self) -> Iterator[av.VideoStream]:
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such file")
        try:
            # This reads an AVI by its index, so that damage does not shift the later frames.
            # Before PyAV 18, it crashes the process on a cut FLV.
            options = dict(fflags="+sortdts") if self.path.suffix.lower() == ".avi" else {}
            with av.open(str(self.path.absolute()), options=options, **ANY_TITLE) as container:
                stream = container.streams.best("video")
                if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                    raise InputError(f"{self.path}: has no video stream that FFmpeg can decode")
                conceal_damage(stream)
                yield stream
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: not a whole video ({error.strerror})") from error

    @cached_property
    def _survey(self) -> _Survey:
        """Headers miscount, or say nothing. Reading without decoding is quick."""
        with self._open() as stream:
            reading = _Reading(stream, self._own_rate)
            clock = reading.clock
            start = -clock.offset
            for packet in reading.packets():
                # Only in the order of decoding does time run one way.
                if not packet.is_discard and (packet.dts is not None or packet.pts is None):
                    clock.place(packet.dts, packet.duration)
            if clock.steady and stream.start_time is not None and reading.stamped:
                return _Survey(reading.reached.get(stream.index, start) - start, steady=True)
            return _Survey(clock.end, steady=False)

    @property
    def length(self) -> int:
        """The places on the time line, which for an even rate is the number of frames."""
        return round(self._survey.seconds * self._own_rate)

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    def __iter__(self) -> Generator[Frame, None, None]:
        number, even, scale = -1, True, Scale(thermal=self.thermal)
        with self._open() as stream:
            reading = _Reading(stream, self._own_rate)
            for time, frame in reading.frames(steady=self._survey.steady):
                # Lost frames keep their numbers, so that the others' are those of the whole file.
                number, place = number + 1, round(time * self._own_rate)
                if not reading.damaged:
                    even = abs(place - number) <= 1
                elif even:
                    number = max(number, place)
                load = partial(to_image, frame, scale)
                time = number / self.rate if self._retimed else time
                yield Frame(number, time, load, smeared=reading.smeared)
            missing, end = reading.missing_seconds(), reading.clock.end
        if number < 0:
            raise InputError(f"{self.path}: holds no frame that can be decoded")
        cut = missing > reading.longest_gap
        skipped = sorted(reading.damaged + reading.gaps)
        self._report([time for time in skipped if not cut or time < end - PLACE_SECONDS])
        if cut:
            raise InputError(f"{self.path}: is cut short at {end:.1f} s of {end + missing:.1f} s")

    def _report(self, damaged: list[float]) -> None:
        if places := list(dict.fromkeys(f"{time:.1f} s" for time in damaged)):
            others = len(places) - MAX_PLACES_NAMED
            named = ", ".join(places[:MAX_PLACES_NAMED]) + f" and {others} more" * (others > 0)
            logger.warning("%s: skipped damaged or missing frames at %s", self.path, named)

    def _frames_from(
        self, stream: av.VideoStream, time: float
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """Frames from this time or before. Without an index, a seek may land after it."""
        margin = 2 / self._own_rate
        while True:
            reading = _Reading(stream, self._own_rate)
            reading.clock.may_jump = False
            target = max(time - margin, -1) - reading.clock.offset
            reading.container.seek(int(target / (stream.time_base or 1)), stream=stream)
            frames = reading.frames(steady=True)
            first = next((found for found in frames if found[1].key_frame), None)
            if first is not None and (first[0] <= time or margin > time + 1):
                return chain([first], frames)
            if margin > time + 1:
                return frames
            margin = 4 * margin + 1

    def frames_at(self, numbers: Iterable[int]) -> Iterator[np.ndarray]:
        """The frames at these ascending places on the time line. A lost one gives the next."""
        with self._open() as stream:
            steady, position, scale = self._survey.steady, -1, Scale(thermal=self.thermal)
            frames = _Reading(stream, self._own_rate).frames(steady=steady)
            for number in numbers:
                if number - position > SEEK_DISTANCE and steady:
                    frames = self._frames_from(stream, number / self._own_rate)
                while position < number:
                    if (found := next(frames, None)) is not None:
                        position, frame = round(found[0] * self._own_rate), found[1]
                    elif position >= 0 and number < self.length:
                        break
                    else:
                        raise InputError(f"{self.path}: ends before frame {number}")
                yield to_image(frame, scale)


class VideoWriter:
    """H.264 in MP4. A `fragmented` one plays up to its last second even if it is never closed."""

    def __init__(self, path: Path, rate: float, *, fragmented: bool = True) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        options = dict(movflags="empty_moov", frag_duration="1000000", flush_packets="1")
        options = options if fragmented else dict(movflags="faststart")
        self.container = av.open(str(path.absolute()), "w", format="mp4", options=options)
        self.stream = self.container.add_stream(
            "libx264",
            Fraction(rate).limit_denominator(1001),
            options=dict(preset="ultrafast", tune="zerolatency", colorspace="smpte170m"),
        )
        self.stream.time_base = self.stream.codec_context.time_base = Fraction(1, TICKS)
        self.rate, self.count, self._stamp = rate, 0, -1

    def write(self, image: np.ndarray, time: float | None = None) -> None:
        """Without a `time` in seconds, frames are evenly spaced."""
        # H.264 needs even sides.
        height, width = image.shape[:2]
        image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self.count == 0:
            self.stream.height, self.stream.width = image.shape[:2]
        frame = av.VideoFrame.from_ndarray(image, format="bgr24")
        time = self.count / self.rate if time is None else time
        self._stamp = max(self._stamp + 1, round(time * TICKS))
        frame.pts, frame.time_base, self.count = self._stamp, Fraction(1, TICKS), self.count + 1
        self._mux(frame)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(frame):
            packet.duration = round(TICKS / self.rate)
            self.container.mux(packet)

    def close(self) -> None:
        try:
            if self.count:
                self._mux(None)
        finally:
            self.container.close()
