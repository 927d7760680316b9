import json
import re
import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ROOT, run_cli, write_video
from roads import MAGENTA, OBJECT, RATE, Magenta, frames_of, predictor, road, scene
from servers import browser, logged, wait_for, webhook

from mmshadow.errors import InputError
from mmshadow.io.images import write_image
from mmshadow.workflows.drill import drill

OUT = Path("out")
GROUND = cv2.GaussianBlur(road(320, 240), (0, 0), 4)
LANE = np.s_[150:190]


def traffic(name="road.mp4", seconds=8):
    """One dark vehicle after another, along one lane."""
    cars = [[(n * 70 % 400 - 40, LANE.start, 40, 40)] for n in range(seconds * RATE)]
    return write_video(name, [scene(dark=boxes, ground=GROUND) for boxes in cars], RATE)


@pytest.fixture
def objects():
    write_image(Path("objects/bag.png"), np.full((20, 30, 4), (*MAGENTA, 255), np.uint8))
    write_image(Path("objects/opaque.png"), np.full((20, 30, 3), MAGENTA, np.uint8))
    return Path("objects")


def test_objects_of_each_size_land_in_the_lane_and_are_found(objects):
    record = drill(predictor(), [traffic()], OUT, objects=objects, drops=2).record()
    assert [(x["size"], x["drops"], x["found"]) for x in record["sizes"]] == [
        (16, 2, 2),
        (40, 2, 2),
        (100, 2, 2),
    ]
    assert all(1.7 <= x["median_delay"] <= 4 for x in record["sizes"])
    for drop in record["drops"]:
        _, y, width, height = drop["bbox"]
        assert max(width, height) == pytest.approx(drop["size"] * 320 / 480 + 2, abs=1)
        assert LANE.start <= y + height / 2 <= LANE.stop
        assert (OUT / drop["picture"]).is_file()
    assert (record["false_alarms_per_hour"], record["seconds"]) == (0, 8)
    assert json.loads((OUT / "drill.json").read_text()) == record
    assert drill(predictor(), [traffic()], OUT, objects=objects, drops=2).record() == record


def test_an_alarm_is_matched_where_a_shaking_camera_shows_its_object(objects):
    shifts = np.random.default_rng(0).uniform(-9, 9, (7 * RATE, 2))
    video = write_video("road.mp4", [scene(shift=x, ground=road(320, 240)) for x in shifts], RATE)
    record = drill(predictor(), [video], OUT, objects=objects, drops=5, sizes=[16]).record()
    assert (record["sizes"][0]["found"], record["false_alarms"]) == (5, 0)


def test_a_blind_model_finds_nothing():
    class Blind(Magenta):
        def run(self, before, after):
            return [np.zeros(before.shape[:3], np.float32)] * 2

    record = drill(predictor(Blind), [traffic()], OUT, drops=2, sizes=[40]).record()
    assert record["sizes"] == [dict(size=40, drops=2, found=0, median_delay=None)]


def test_drops_that_cannot_be_placed_are_reported(objects):
    video = write_video("road.mp4", frames_of((5, road(320, 40))), RATE)
    report = drill(predictor(), [video], OUT, objects=objects, drops=2, sizes=[200])
    assert (report.record()["unplaced"], report.drops) == (2, [])
    assert "2 more drops" in report.lines()[-1] and "could be placed" in report.problems[0]


def test_a_false_alarm_counts_once_however_often_it_is_replayed(objects):
    video = write_video("road.mp4", frames_of((4, scene()), (5, scene((2, 2, 12, 12)))), RATE)
    report = drill(predictor(), [video], OUT, objects=objects, drops=3, sizes=[40])
    assert (report.record()["false_alarms"], report.record()["false_alarms_per_hour"]) == (1, 400)


def test_labelled_events_are_scored_and_the_page_shows_them_in_a_browser():
    both = scene(OBJECT, (110, 80, 12, 12))
    video = write_video("<b>road.mp4", frames_of((3, scene()), (4, both)), RATE)
    events = [dict(box=OBJECT, first_frame=12), dict(box=[10, 10, 9, 9], first_frame=12)]
    Path("events.json").write_text(json.dumps({video.name: events}))
    report = drill(predictor(), [video], OUT, events=Path("events.json"))
    assert report.record()["sizes"] == [dict(size=None, drops=2, found=1, median_delay=2)]
    with browser() as page:
        page.get((OUT / "drill.html").resolve().as_uri())
        assert "labelled 2 1 50% 2.0 s" in page.find_element("css selector", "#sizes").text
        for section in ("false", "missed", "found"):
            assert video.name in page.find_element("css selector", f"#{section} figcaption").text
        wait_for(lambda: page.execute_script("return document.images[0].naturalWidth") == 160)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"other.mp4": []}', "names none"),
        ('{"road.mp4": [],}', "line 1: not valid JSON"),
        ('{"road.mp4": [{"box": [NaN, 2, 3, 4], "first_frame": 1}]}', "write events as"),
        ('{"road.mp4": [{"box": [1, 2]}]}', "write events as"),
    ],
)
def test_wrong_labels_are_refused(text, message):
    Path("events.json").write_text(text)
    with pytest.raises(InputError, match=message):
        drill(predictor(), [traffic()], OUT, events=Path("events.json"))


def test_what_is_too_short_or_live_is_refused():
    with pytest.raises(InputError, match=r"needs 3\.75 s"):
        drill(predictor(), [traffic(seconds=2)], OUT)
    with pytest.raises(InputError, match="needs recordings"):
        drill(predictor(), ["rtsp://me:secret@127.0.0.1/live"], OUT)


def test_the_road_operators_guide_runs_as_written(capsys):
    text = (ROOT / "docs/guides/road-operator.md").read_text(encoding="utf-8")
    ground, bag = road(480, 320), np.s_[200:226, 220:254]
    dropped = ground.copy()
    dropped[bag] = cv2.resize(
        np.random.default_rng(1).integers(0, 255, (3, 4, 3), np.uint8), (34, 26)
    )
    write_video("road.mp4", [ground] * 20, RATE)
    write_video("drop.mp4", frames_of((2, ground), (5, dropped)), RATE)
    # The recording stands in for each camera.
    (settings,) = re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)
    Path("cameras.yaml").write_text(re.sub(r"rtsp://\S+", "drop.mp4", settings))
    commands = re.findall(r"^mmshadow (.*)", text.replace("\\\n", ""), re.MULTILINE)
    with webhook() as hook:
        for command in commands:
            words = shlex.split(re.sub(r"https://\S+", hook.url, command), comments=True)
            assert run_cli(*words, *["--drops", 1] * (words[0] == "drill")) == 0
    assert len(commands) == 3 and "40 pixels" in capsys.readouterr().out
    assert Path("drill/drill.html").is_file() and Path("preview/previews/road.jpg").is_file()
    assert [x for x in hook.taken if x["event"] != "heartbeat"] == logged("alarms")
    assert [(x["event"], x["camera"]) for x in logged("alarms")] == [("dropped", "north")]
