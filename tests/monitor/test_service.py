"""`watch` on recordings: its log, its pictures, its delivery and its page."""

import errno
import gc
import json
import os
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import run_cli, write_video
from recordings import ffmpeg
from roads import OBJECT, RATE, ROAD, frames_of, predictor, scene
from servers import browser, logged, wait_for, webhook

from mmshadow.errors import InputError
from mmshadow.io.frames import Frame
from mmshadow.io.images import read_image
from mmshadow.io.video import Video
from mmshadow.monitor.service import delivery, feeds, media, summary
from mmshadow.monitor.service.log import EventLog
from mmshadow.visualization.overlays import GREEN
from mmshadow.workflows import watch as workflow

OUT, EMPTY, DROPPED = Path("out"), scene(), scene(OBJECT)
LANE = [np.array([(0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)])]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(delivery, "RETRY_SECONDS", (0.01, 0.02))


def recording(*parts, name="road.mp4"):
    return write_video(name, frames_of(*(parts or [(3, EMPTY), (4, DROPPED), (2, EMPTY)])), RATE)


def cameras(**sources):
    Path("cameras.yaml").write_text(json.dumps(dict(cameras=sources), default=str))
    return "cameras.yaml"


def watch(source, **options):
    return workflow.watch(predictor(), source, OUT, **options)


def brief(records):
    return [(record["event"], record.get("id")) for record in records]


def test_an_event_is_on_disk_at_once_with_its_picture_and_clip():
    records = watch(recording(), region=LANE)
    first = next(records)
    assert logged() == [first]
    assert {
        "event": "dropped",
        "id": 1,
        "frame": 20,
        "time": 5,
        "camera": "road",
    }.items() <= first.items()
    assert first["bbox"] == pytest.approx(OBJECT, abs=1)
    assert first["snapshot"] == "snapshots/0001_dropped.jpg"
    assert read_image(OUT / first["snapshot"])[12, 30:60].mean(axis=0) == pytest.approx(
        GREEN, abs=75
    )
    clip = list(Video(OUT / first["clip"]))
    assert clip[-1].time == 5 and clip[0].image[56, 66, 2] < 190 < clip[-1].image[56, 66, 2]
    assert brief(records) == [("cleared", 1)]


def test_an_interrupted_run_leaves_whole_files_and_the_next_sets_them_aside():
    records = watch(video := recording(), save_video=True)
    first = next(records)
    with pytest.raises(KeyboardInterrupt):
        records.throw(KeyboardInterrupt)
    assert len(list(Video(OUT / "annotated.mp4"))) == first["frame"] + 1
    assert brief(watch(video)) == brief(logged()) == [("dropped", 1), ("cleared", 1)]
    (earlier,) = OUT.glob("before_*")
    assert logged(earlier) == [first] and (earlier / first["snapshot"]).is_file()


def test_a_drop_after_a_damaged_frame_is_found(caplog):
    path = ffmpeg(f"-i {recording()} -c:v mjpeg -q:v 2 road.avi")
    content = bytearray(path.read_bytes())
    place = len(content) // 4
    content[place : place + 4096] = bytes(4096)
    path.write_bytes(content)
    assert brief(watch(path)) == [("dropped", 1), ("cleared", 1)]
    assert "skipped damaged" in caplog.text


def test_one_cameras_mistake_does_not_stop_the_others():
    video = recording((3, EMPTY), (3, DROPPED))
    cameras(near=video, far=dict(source=video, region="0,0 1920,0 1920,1080"))
    with pytest.raises(InputError, match="'far': a region reaches far outside"):
        list(watch("cameras.yaml"))
    assert [(x["camera"], x["event"]) for x in logged()] == [
        ("far", "camera_lost"),
        ("near", "dropped"),
    ]


def test_cameras_have_their_own_settings_and_share_the_log():
    video = recording()
    listed = cameras(a=video, b=dict(source=video, hold=3), c=dict(source=video, min_size=20))
    events = [(x["camera"], x["event"], x["id"], round(x["time"])) for x in watch(listed)]
    assert events == [
        ("a", "dropped", 1, 5),
        ("b", "dropped", 2, 6),
        ("a", "cleared", 1, 8),
        ("b", "cleared", 2, 8),
    ]


def test_a_restart_keeps_the_log_the_ids_and_the_standing_alarms():
    other = (110, 80, 12, 12)
    for parts in (
        [(3, EMPTY), (3, DROPPED)],
        [(6, DROPPED)],
        [(3, DROPPED), (3, scene(OBJECT, other)), (2, scene(other))],
    ):
        list(watch(cameras(a=recording(*parts))))
    assert brief(logged()) == [("dropped", 1), ("dropped", 2), ("cleared", 1)]
    assert json.loads((OUT / "status.json").read_text())["cameras"]["a"]["alarms"] == [2]


def test_a_released_log_opens_whole_and_a_torn_line_harms_nothing():
    line = dict(event="dropped", id=7, frame=170, time=6.8, bbox=list(OBJECT), score=0.93)
    before = json.dumps(line) + '\n{"event": "clea'
    OUT.mkdir()
    (OUT / ".mmshadow").write_text("annotated.mp4\nevents.jsonl\nsnapshots\n")
    (OUT / "events.jsonl").write_text(before)
    video = recording((3, DROPPED), (3, EMPTY), (3, DROPPED))
    assert brief(watch(cameras(a=video))) == [("cleared", 7), ("dropped", 8)]
    lines = (OUT / "events.jsonl").read_text().splitlines()
    assert "\n".join(lines[:2]) == before and json.loads(lines[2])["id"] == 7
    assert "dropped #7" in (OUT / "index.html").read_text()


def test_a_blank_picture_is_a_lost_camera():
    records = list(watch(recording((2, EMPTY), (7, EMPTY * 0), (2, EMPTY))))
    assert [(x["event"], x.get("cause")) for x in records] == [
        ("camera_lost", "the picture is blank"),
        ("camera_back", None),
    ]


def test_the_oldest_of_our_own_pictures_give_way_to_the_limit():
    listed = cameras(a=recording(*[(3, EMPTY), (3, DROPPED)] * 4))
    list(watch(listed))
    (mine := OUT / "clips/mine.mp4").write_bytes(bytes(100_000))
    records = list(watch(listed, max_disk=60e-6))
    files = [path for name in media.FOLDERS for path in (OUT / name).glob("*") if path != mine]
    assert 30_000 < sum(path.stat().st_size for path in files) <= 60_000
    assert mine.exists() and (OUT / records[-1]["clip"]).exists() and len(logged()) == 15


def no_space(*args, **options):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_loses_no_alarm(monkeypatch):
    video, syncing = recording(), os.fsync
    with webhook() as hook, monkeypatch.context() as full:
        records = watch(video, save_video=True, webhook=hook.url)
        full.setattr(os, "fsync", no_space)
        full.setattr(media.VideoWriter, "write", no_space)
        first = next(records)
        assert (first["event"], first["snapshot"], logged()) == ("dropped", None, [])
        wait_for(lambda: hook.taken == [first])
        full.setattr(os, "fsync", syncing)
        assert [first, *records] == logged() == hook.taken


def test_what_a_full_disk_never_took_is_in_the_error(monkeypatch):
    log = EventLog(Path("events.jsonl"), Path("reserve"))
    monkeypatch.setattr(os, "fsync", no_space)
    log.append(dict(event="dropped", id=41))
    assert not Path("reserve").exists()
    with pytest.raises(OSError, match='"id": 41'):
        log.close()


def test_a_webhook_gets_every_event_in_order_through_failures(caplog):
    with webhook([500, 302, 200, 404]) as hook:
        records = list(watch(recording(), webhook=hook.url.replace("//", "//me:se%2Fcret@")))
    assert hook.taken == records == logged()
    assert hook.login == "Basic bWU6c2UvY3JldA=="
    assert "it answers 500" in caplog.text and "cret" not in caplog.text


def test_what_an_outage_held_up_is_delivered_after_a_restart(monkeypatch):
    monkeypatch.setattr(workflow, "FINISH_SECONDS", 0.1)
    monkeypatch.setattr(workflow, "STOP_SECONDS", 0)
    with webhook(iter(lambda: 503, None)) as down, pytest.raises(InputError, match="did not take"):
        list(watch(cameras(a=recording()), webhook=down.url))
    monkeypatch.setattr(workflow, "FINISH_SECONDS", 60)
    with webhook() as hook:
        list(watch("cameras.yaml", webhook=hook.url))
    assert hook.taken == logged() and len(logged()) == 4


@pytest.mark.parametrize(
    "options",
    [dict(webhook="me:secret@host"), dict(mqtt="mqtt://me:secret#1@hub"), dict(mqtt="http://hub")],
)
def test_a_wrong_address_is_refused_before_anything_starts(options):
    with pytest.raises(InputError, match="write the address") as caught:
        next(watch(recording(), **options))
    assert "secret" not in str(caught.value) and not OUT.exists()


def test_a_preview_shows_each_region_and_needs_no_model():
    listed = cameras(**{"../a": dict(source=recording(), region="0.15,0.15 0.85,0.15 0.5,1")})
    assert run_cli("watch", "no-model", listed, "--out", OUT, "--preview") == 0
    (path,) = (OUT / "previews").iterdir()
    picture = read_image(path)
    assert picture.shape == (720, 960, 3)
    assert picture[108, 400:470].mean(axis=0) == pytest.approx(GREEN, abs=75)


def test_a_preview_of_a_mistyped_address_hides_its_password(capsys):
    assert (
        run_cli("watch", "no-model", "rtsp:/admin:hunter2@127.0.0.1", "--out", OUT, "--preview")
        == 2
    )
    assert "hunter2" not in "".join(capsys.readouterr())


def test_the_page_shows_pictures_and_plays_clips_in_a_browser():
    name = "<img src=x onerror=alert(1)> & 北"
    list(
        watch(cameras(**{name: recording((3, EMPTY), (3, DROPPED)), "b": recording(name="b.mp4")}))
    )
    with browser() as page:
        page.get((OUT / "index.html").resolve().as_uri())
        assert page.find_element("css selector", "#cameras td").text == name
        assert len(page.find_elements("css selector", "#standing article")) == 1
        assert len(page.find_elements("css selector", "#events article")) == 3
        wait_for(lambda: page.execute_script("return document.images[0].naturalWidth") == 320)
        page.execute_script("document.querySelector('video').play()")
        wait_for(lambda: page.execute_script("return document.querySelector('video').currentTime"))
        assert page.execute_script("return document.querySelector('video').duration") == 5.25
        assert page.get_log("browser") == []


def test_memory_is_flat_over_a_day(monkeypatch):
    """A frame every 72 seconds, in a light that follows the sun, with three drops an hour."""
    small = cv2.resize(ROAD, (64, 48), interpolation=cv2.INTER_AREA)
    network, sizes = predictor(), []

    def day():
        for number in range(1200):
            boxes = [(8 + number // 16 % 40, 20, 10, 10)] if number % 16 > 7 else []
            frame = scene(*boxes, ground=small, light=0.8 + 0.3 * np.sin(number * np.pi / 600))
            yield Frame(number, 72 * number, frame.view)
            network.engine.batches.clear()
            if number % 400 == 390:
                gc.collect()
                sizes.append(tracemalloc.get_traced_memory()[0])

    source = SimpleNamespace(frames=day(), rate=1 / 72, length=1200)
    monkeypatch.setattr(feeds, "open_source", lambda *args, **options: source)
    monkeypatch.setattr(summary, "MAX_LISTED", 10)
    tracemalloc.start()
    count = sum(1 for _ in workflow.watch(network, recording(), OUT, max_disk=1e-5))
    tracemalloc.stop()
    assert count == 149
    assert sizes[2] < sizes[0] + 100_000
