import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from helpers import photo, write_video

from mmshadow.errors import InputError
from mmshadow.io import sources
from mmshadow.io.images import write_image
from mmshadow.io.video import Video


def _encode(name, count, flags="faststart"):
    """Frame n has the grey level n / 3."""
    with av.open(name, "w", options={"movflags": flags} if name.endswith("mp4") else {}) as file:
        stream = file.add_stream("mpeg4", 25, width=64, height=48)
        for number in range(count):
            image = np.full((48, 64, 3), number // 3, np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        file.mux(stream.encode())
    return Path(name)


@pytest.mark.parametrize("name", ["v.mp4", "v.avi", "v.mkv"])
def test_a_whole_video_reads_and_a_cut_one_is_reported(name):
    path = _encode(name, 700)
    assert sum(1 for _ in Video(path)) == 700
    levels = [frame.mean() for frame in Video(path).frames_at([30, 600, 690])]
    assert levels == pytest.approx([10, 200, 230], abs=4)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=name):
        list(Video(path))


def test_time_runs_on_through_joined_recordings():
    Path("joined.ts").write_bytes(2 * write_video("part.ts", [photo()] * 50).read_bytes())
    times = [frame.time for frame in Video(Path("joined.ts"))]
    assert times == pytest.approx(np.arange(100) / 25, abs=0.01)


def test_a_title_in_another_encoding_is_no_obstacle():
    path = _encode("v.avi", 5)
    path.write_bytes(path.read_bytes().replace(b"Lavf", "道路".encode("gbk")))
    assert sum(1 for _ in Video(path)) == 5


def test_a_folder_plays_in_numeric_order():
    for number in (1, 2, 10):
        write_image(Path(f"frames/f{number}.png"), np.full((4, 4), number, np.uint8))
    frames = sources.open_source("frames", rate=10).frames
    assert [(frame.image.max(), frame.time) for frame in frames] == [(1, 0), (2, 0.1), (10, 0.2)]


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:secret@cam/live",
        "rtsp://me:secret/1@cam",
        "http://cam/v?pwd=secret",
        "http://cam/v?pwd=a@secret",
    ],
)
def test_a_password_is_never_shown(url):
    assert "secret" not in sources.redact(url)


@pytest.fixture
def camera():
    """A loopback MJPEG camera that hangs up after a few frames. Connection n shows level 50 n.

    It also serves the current folder's files.
    """
    connections = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (file := Path(self.path[1:])).is_file():
                content = file.read_bytes()
                self.send_response(200)
                if file.stem != "live":
                    self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                return self.wfile.write(content[:-100] if file.stem == "cut" else content)
            if self.path != "/live":
                return self.send_error(404)
            connections.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            jpeg = cv2.imencode(".jpg", np.full_like(photo(), min(250, 50 * len(connections))))[1]
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self.wfile.write(10 * (head.encode() + jpeg.tobytes() + b"\r\n"))

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://me:secret@127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_stream_reconnects_without_logging_its_password(camera, monkeypatch, caplog):
    monkeypatch.setattr(sources, "RETRY_SECONDS", 0.05)
    with closing(sources.open_source(f"{camera}/live").frames) as frames:
        assert any(frame.image.mean() > 90 for frame in islice(frames, 30))
    assert "reconnecting" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize("name", ["live.mp4", "snapshot.jpg"])
def test_a_live_mp4_and_a_snapshot_are_not_recordings(camera, monkeypatch, name):
    monkeypatch.setattr(sources, "RETRY_SECONDS", 0.01)
    _encode("live.mp4", 5, "frag_every_frame+empty_moov+skip_trailer")
    write_image(Path("snapshot.jpg"), photo())
    with closing(sources.open_source(f"{camera}/{name}").frames) as frames:
        assert any(frame.number > 5 for frame in frames)


@pytest.mark.parametrize("name", ["v.mp4", "v.ts"])
def test_a_recording_at_a_url_plays_once_at_its_own_pace(camera, monkeypatch, name):
    _encode(name, 25)
    waits = []
    monkeypatch.setattr(sources, "time", SimpleNamespace(monotonic=lambda: 0, sleep=waits.append))
    list(islice(sources.open_source(f"{camera}/{name}").frames, 50))
    assert waits == pytest.approx(np.arange(1, 25) / 25)


def test_a_recording_that_breaks_off_is_an_error_and_not_replayed(camera):
    _encode("cut.mp4", 25)
    with pytest.raises(InputError, match="broke off") as caught:
        list(islice(sources.open_source(f"{camera}/cut.mp4").frames, 50))
    assert "secret" not in str(caught.value)


def test_a_wrong_stream_address_is_an_error(camera):
    with pytest.raises(InputError, match="gives no video") as caught:
        next(sources.open_source(f"{camera}/other").frames)
    assert "secret" not in str(caught.value)


def test_a_slow_consumer_gets_the_newest_frame():
    taken, sent, finish = threading.Event(), threading.Event(), threading.Event()

    def connect():
        yield photo()
        taken.wait()
        yield from [photo()] * 50
        sent.set()
        finish.wait()

    with closing(sources.LiveReader("test", connect).frames()) as frames:
        assert next(frames).number == 0
        taken.set()
        sent.wait()
        assert next(frames).number == 50
        finish.set()
