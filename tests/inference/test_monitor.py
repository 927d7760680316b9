"""The monitor's logic, with a stand-in network that calls any magenta newcomer an object."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import photo, write_video

from mmshadow.inference.monitor import Monitor
from mmshadow.inference.monitor.background import Background, median_image
from mmshadow.inference.predictor import Predictor
from mmshadow.io.video import Video
from mmshadow.processing import ChangeProcessing
from mmshadow.workflows.watch import watch

ROAD = np.repeat(photo(96, 64)[..., :1] // 4 + 90, 3, axis=2)
RATE = 10


class Magenta:
    mask_only = False
    encoded = 0

    def encode(self, batch):
        self.encoded += 1
        return (batch[..., 2].astype(np.float32) - batch[..., 1]) / 150

    def compare(self, earlier, later):
        return np.abs(later - earlier), later - earlier


def predictor():
    return Predictor("magenta", Magenta(), ChangeProcessing(size=(96, 64)))


def scene(*, x=None, strength=1.0, truck=False, light=1.0):
    image = ROAD.astype(float)
    if x is not None:
        image[30:40, x : x + 10] += strength * (np.array([230, 40, 230]) - image[30:40, x : x + 10])
    if truck:
        image[20:50, 25:65] = 20
    return (image * light).clip(0, 255).astype(np.uint8)


def play(*parts, **options):
    """Each part is (seconds, frame), or an iterable of frames."""
    monitor = Monitor(predictor(), rate=RATE, **options)
    frames = [
        x
        for part in parts
        for x in ([part[1]] * (part[0] * RATE) if isinstance(part, tuple) else part)
    ]
    return [
        (event.event, event.id, round(event.time))
        for frame in frames
        for event in monitor.feed(frame)
    ]


def test_one_alarm_stands_until_the_road_shows():
    events = play(
        (5, scene()), (30, scene(x=40)), (20, scene(truck=True)), (5, scene(x=40)), (5, scene())
    )
    assert events == [("dropped", 1, 7), ("cleared", 1, 61)]


def test_a_second_drop_in_the_same_place_is_a_new_alarm():
    events = play((5, scene()), (20, scene(x=40)), (3, scene()), (5, scene(x=40)))
    assert events == [("dropped", 1, 7), ("cleared", 1, 26), ("dropped", 2, 30)]


def test_an_object_put_down_slowly_is_found():
    fading = (scene(x=40, strength=share) for share in np.linspace(0, 1, 5 * RATE))
    assert [event[0] for event in play((15, scene()), fading, (10, scene(x=40)))] == ["dropped"]


@pytest.mark.parametrize(
    "parts",
    [
        [(5, scene()), [scene(x=x) for x in range(80)]],
        [(5, scene()), (1, scene(x=40)), (5, scene())],
        [(5, scene(x=40)), (20, scene())],
        [(5, scene(x=40, light=0.4)), (20, scene(x=40))],
        [(5, scene(x=40)), [np.roll(scene(x=40), 9 * (n % 2), axis=1) for n in range(100)]],
    ],
    ids=["moving", "brief", "removed", "light", "shake"],
)
def test_nothing_else_raises_an_alarm(parts):
    assert play(*parts) == []


def test_an_alarm_outlasts_a_change_of_light():
    events = play(
        (5, scene()), (5, scene(x=40)), (20, scene(x=40, light=0.5)), (5, scene(light=0.5))
    )
    assert events == [("dropped", 1, 7), ("cleared", 1, 31)]


def test_a_drop_just_before_a_change_of_light_is_found():
    events = play((5, scene()), (1, scene(x=40)), (10, scene(x=40, light=0.7)))
    assert [event[0] for event in events] == ["dropped"]


@pytest.mark.parametrize("level", [20, 230])
@pytest.mark.parametrize(("shown", "hidden"), [(5, 3), (5, 30), (1, 3)])
def test_a_lorry_that_fills_most_of_the_picture_changes_nothing(level, shown, hidden):
    lorry = scene()
    lorry[:, 10:80] = level
    events = play(
        (5, scene()), (shown, scene(x=40)), (hidden, lorry), (15, scene(x=40)), (3, scene())
    )
    assert [event[:2] for event in events] == [("dropped", 1), ("cleared", 1)]
    assert events[1][2] == 21 + shown + hidden


def test_a_drop_is_found_after_the_camera_has_moved():
    other = np.repeat(photo(96, 64, seed=5)[..., :1] // 2, 3, axis=2)
    events = play((5, other), (12, scene()), (5, scene(x=40)))
    assert events == [("dropped", 1, 19)]


def test_part_of_someone_who_stands_is_no_drop_until_it_is_left_behind():
    attended = scene(x=40)
    attended[2:30, 35:55] = 20
    assert play((5, scene()), (20, attended), (20, scene())) == []
    assert play((5, scene()), (20, attended), (5, scene(x=40))) == [("dropped", 1, 25)]


def test_someone_who_stands_for_a_while_does_not_become_road():
    background, standing = Background(), scene(truck=True)
    seen = {}
    for number in range(40 * RATE):
        background.update(scene() if number < 5 * RATE else standing, number / RATE)
        seen[number // RATE] = background.image
    assert np.array_equal(seen[22], scene())
    assert np.array_equal(seen[39], standing)


def test_a_large_object_on_top_of_a_small_one_gets_its_own_alarm():
    small, large = scene(), scene()
    small[30:36, 40:46] = large[22:48, 30:58] = (230, 40, 230)
    assert play((5, scene()), (5, small), (5, large)) == [("dropped", 1, 7), ("dropped", 2, 12)]


def test_an_alarm_clears_under_a_shadow_that_came_later():
    shade = np.ones((64, 96, 1))
    shade[18:52, 28:62] = 0.6
    shaded = [(30, scene(x=x, light=shade)) for x in (40, None)]
    assert play((5, scene()), (5, scene(x=40)), *shaded) == [("dropped", 1, 7), ("cleared", 1, 41)]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        (dict(region=[(0, 0), (30, 0), (30, 64)]), 0),
        (dict(region=np.ones((32, 48))), 1),
        (dict(min_size=11), 0),
        (dict(hold=4), 0),
    ],
)
def test_options(options, count):
    assert len(play((5, scene()), (3, scene(x=40)), **options)) == count


def test_alarms_have_their_own_threshold_until_the_user_names_one():
    stored = ChangeProcessing(threshold=0.7, alarm_threshold=0.3)
    for options, expected in (({}, 0.3), (dict(size=64), 0.3), (dict(threshold=0.9), 0.9)):
        monitor = Monitor(Predictor("magenta", Magenta(), stored.changed(**options)))
        assert monitor.processing.threshold == expected


def test_memory_is_flat_and_each_frame_is_encoded_once():
    monitor, frames, sizes = Monitor(predictor()), [scene(), scene(x=40)], []
    tracemalloc.start()
    for number in range(3000):
        monitor.feed(frames[number // 100 % 2])
        if number % 1000 == 999:
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] < sizes[0] + 100_000
    assert monitor.engine.encoded < 3000 * 1.05


def test_the_median_is_exact():
    images = [photo(seed=seed) for seed in range(9)]
    assert np.array_equal(median_image(images), np.median(images, axis=0))


def test_events_are_on_disk_at_once_and_survive_a_restart():
    video = write_video("road.mp4", [scene()] * 30 + [scene(x=40)] * 40 + [scene()] * 20, RATE)
    events = watch(predictor(), video, Path("out"), save_video=True)
    first = next(events)
    assert json.loads(Path("out/events.jsonl").read_text()) == first.record()
    assert first.bbox == pytest.approx([40, 30, 10, 10], abs=1)
    with pytest.raises(KeyboardInterrupt):
        events.throw(KeyboardInterrupt)
    assert sum(1 for _ in Video(Path("out/annotated.mp4"))) == first.frame
    assert [event.event for event in watch(predictor(), video, Path("out"))] == [
        "dropped",
        "cleared",
    ]
    assert (
        len(list(Path("out").rglob("events.jsonl")))
        == len(list(Path("out/snapshots").iterdir()))
        == 2
    )
