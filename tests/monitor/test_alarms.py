"""Deciding on an alarm, from pixels and times alone."""

import itertools

import cv2
import numpy as np
import pytest
from helpers import photo
from roads import OBJECT, RATE, Credulous, frames_of, play, predictor, road, scene

from mmshadow.errors import InputError
from mmshadow.inference.predictor import Predictor
from mmshadow.io.frames import Frame
from mmshadow.monitor import Monitor, feed_together
from mmshadow.monitor.pixels import median_image
from mmshadow.processing import ChangeProcessing

EMPTY, DROPPED = scene(), scene(OBJECT)
BLACK = np.zeros_like(EMPTY)


def kinds(events):
    return [event[:2] for event in events]


def credulous():
    return Monitor(predictor(Credulous), rate=RATE)


def test_the_released_import_and_fields_still_work():
    from mmshadow.inference.monitor import Monitor as Released

    monitor = Released(predictor(), rate=25)
    events = [x for frame in [EMPTY] * 75 + [DROPPED] * 75 for x in monitor.feed(frame)]
    assert [event.record() for event in events] == [
        dict(event="dropped", id=1, frame=125, time=5.0, bbox=list(OBJECT), score=events[0].score)
    ]
    assert monitor.alarms == events and events[0].draw().shape == (120, 320, 3)


def test_one_alarm_stands_until_the_road_shows():
    truck = scene(dark=[(35, 30, 60, 50)])
    events = play((5, EMPTY), (150, DROPPED), (60, truck), (5, DROPPED), (5, EMPTY))
    assert events == [("dropped", 1, 7), ("cleared", 1, 221)]


def test_a_second_drop_in_the_same_place_is_a_new_alarm():
    events = play((5, EMPTY), (20, DROPPED), (3, EMPTY), (5, DROPPED))
    assert events == [("dropped", 1, 7), ("cleared", 1, 26), ("dropped", 2, 30)]


@pytest.mark.parametrize("box", [(60, 50, 10, 7), (40, 30, 54, 40), (30, 25, 92, 70)])
def test_one_alarm_for_an_object_of_any_size(box):
    monitor = Monitor(predictor(), rate=RATE)
    assert play((3, EMPTY), (20, scene(box)), monitor=monitor) == [("dropped", 1, 5)]
    assert monitor.alarms[0].bbox == pytest.approx(box, abs=2)


@pytest.mark.parametrize(
    "pieces",
    [
        [(30, 50, 90, 2), (30, 64, 90, 2), *((x, 50, 2, 16) for x in range(34, 120, 12))],
        [(50, 50, 20, 20), (76, 52, 14, 16)],
        [(50, 50, 16, 16), (78, 52, 12, 12)],
    ],
    ids=["ladder", "halves", "ends"],
)
def test_fragments_of_one_object_join(pieces):
    events = play((3, EMPTY), (20, scene(*pieces)), (3, EMPTY))
    assert kinds(events) == [("dropped", 1), ("cleared", 1)]


def test_a_ladder_is_found_though_the_network_misses_it():
    ladder = EMPTY.copy()
    for box in [(30, 50, 90, 2), (30, 64, 90, 2), *((x, 50, 2, 16) for x in range(34, 120, 12))]:
        cv2.rectangle(ladder, box, (235, 235, 235), cv2.FILLED)
    assert kinds(play((3, EMPTY), (10, ladder))) == [("dropped", 1)]


def test_a_part_that_traffic_hid_joins_its_object():
    hidden, whole = scene((50, 50, 40, 14), dark=[(70, 40, 30, 34)]), scene((50, 50, 40, 14))
    assert kinds(play((3, EMPTY), (1, whole), (8, hidden), (20, whole))) == [("dropped", 1)]


def test_a_part_that_passed_for_road_joins_its_object():
    part, whole = scene((50, 50, 20, 14)), scene((50, 50, 20, 14), (76, 50, 12, 14))
    flickering = frames_of((0.5, whole), (0.5, part)) * 2
    assert kinds(play((3, EMPTY), flickering, (0.5, whole), (2, part), (9, whole))) == [
        ("dropped", 1)
    ]


@pytest.mark.parametrize("second", [(74, 50, 12, 12), (45, 38, 44, 40)], ids=["beside", "on top"])
def test_an_object_by_a_standing_alarm_gets_its_own(second):
    events = play((5, EMPTY), (5, DROPPED), (5, scene(OBJECT, second)))
    assert events == [("dropped", 1, 7), ("dropped", 2, 12)]


def test_what_stays_where_an_alarm_has_cleared_gets_its_own():
    events = play((3, EMPTY), (5, scene((50, 40, 40, 30))), (8, scene((60, 50, 9, 9))))
    assert sorted(kinds(events)) == [("cleared", 1), ("dropped", 1), ("dropped", 2)]


def test_an_object_put_down_slowly_is_found():
    fading = [cv2.addWeighted(DROPPED, x, EMPTY, 1 - x, 0) for x in np.linspace(0, 1, 5 * RATE)]
    assert kinds(play((5, EMPTY), fading, (10, DROPPED))) == [("dropped", 1)]


def test_an_object_is_found_between_passing_vehicles():
    passing = frames_of((0.75, DROPPED), (0.5, scene(dark=[(45, 35, 40, 40)]))) * 6
    assert kinds(play((3, EMPTY), passing)) == [("dropped", 1)]


@pytest.mark.parametrize(
    "parts",
    [
        [(5, EMPTY), [scene((x, 50, 12, 12)) for x in range(0, 140, 2)]],
        [(5, EMPTY), (1, DROPPED), (5, EMPTY)],
        [(5, DROPPED), (20, EMPTY)],
        [(5, scene(OBJECT, light=0.4)), (20, DROPPED)],
        [(5, DROPPED), [scene(OBJECT, shift=(9 * (n % 2), 0)) for n in range(60)]],
        [(5, DROPPED), (20, scene(OBJECT, shift=(8, 5)))],
        [(5, EMPTY), (20, scene((60, 50, 4, 4)))],
    ],
    ids=["moving", "brief", "removed", "light", "shake", "knock", "speck"],
)
def test_nothing_else_raises_an_alarm(parts):
    assert play(*parts) == []


def _captioned(text):
    return cv2.putText(EMPTY.copy(), text, (20, 100), 0, 0.5, (255, 255, 255), 1, cv2.LINE_AA)


def _rained_on():
    wet = np.zeros(EMPTY.shape, np.float32)
    for centre in ((40, 40), (100, 60), (70, 95)):
        cv2.circle(wet, centre, 11, (1, 1, 1), cv2.FILLED)
    wet = cv2.GaussianBlur(wet, (0, 0), 2.5)
    return (EMPTY * (1 - wet) + wet * (cv2.GaussianBlur(EMPTY, (0, 0), 6) + 35.0)).astype(np.uint8)


def _shaded():
    light = np.ones((*EMPTY.shape[:2], 1))
    light[20:80, 30:100] = 0.6
    return light


def _person(x):
    image = EMPTY.copy()
    image[40:66, x : x + 9] = cv2.resize(photo(seed=2), (9, 26)) // 2
    return image


BRAKING = [scene(dark=[(60 - n * n // 4, 50, 40, 24)]) for n in range(14, -1, -1)]


@pytest.mark.parametrize(
    "parts",
    [
        [(5, EMPTY), (15, _captioned("CAM 12 LIVE"))],
        [(5, _captioned("12:41:07")), (15, _captioned("12:58:07"))],
        [(5, EMPTY), (15, _rained_on())],
        [(5, EMPTY), (15, scene(light=_shaded()))],
        [(5, EMPTY), BRAKING, (15, BRAKING[-1]), (10, EMPTY)],
        [(5, EMPTY), [_person(60 + n // 3 % 3) for n in range(60)]],
        [(5, EMPTY), (15, _person(60))],
    ],
    ids=["caption", "clock", "rain", "shadow", "stopped car", "swaying person", "still person"],
)
def test_what_fools_the_network_raises_no_alarm(parts):
    assert play(*parts, monitor=credulous()) == []
    assert kinds(play((5, EMPTY), (5, DROPPED), monitor=credulous())) == [("dropped", 1)]


def test_part_of_someone_who_stands_is_no_drop_until_it_is_left_behind():
    attended = scene(OBJECT, dark=[(54, 8, 24, 42)])
    assert play((5, EMPTY), (20, attended), (20, EMPTY)) == []
    assert play((5, EMPTY), (20, attended), (5, DROPPED)) == [("dropped", 1, 27)]


def test_what_shows_where_someone_stood_is_found_after_the_hold():
    standing = scene(dark=[(54, 20, 24, 50)])
    assert play((5, EMPTY), (10, standing), (10, DROPPED)) == [("dropped", 1, 17)]


def test_a_drop_is_found_where_a_vehicle_was_at_the_start():
    monitor = Monitor(predictor(), rate=RATE)
    play((1, scene(dark=[(40, 35, 56, 40)])), (1, EMPTY), (2.5, DROPPED), monitor=monitor)
    assert [alarm.bbox for alarm in monitor.alarms] == [pytest.approx(OBJECT, abs=2)]


def test_a_drop_is_found_where_a_slow_lorry_was_in_most_of_the_first_second():
    lorry = [scene(dark=[(x, 35, 60, 40)]) for x in (30, 34, 40, 78, 100)]
    assert kinds(play(lorry, (2.5, DROPPED))) == [("dropped", 1)]


def test_a_drop_at_the_edge_of_a_large_wet_patch_is_found():
    wet = np.ones((*EMPTY.shape[:2], 1))
    wet[10:110, 72:130] = 0.6
    events = play((4, EMPTY), (1, scene(light=wet)), (4, scene((62, 50, 10, 10), light=wet)))
    assert kinds(events) == [("dropped", 1)]


def test_something_that_sways_raises_no_alarm():
    upright, bent = (scene(dark=[(x, 50, 14, 12)]) for x in (60, 65))
    assert play((5, upright), (15, bent), monitor=credulous()) == []


@pytest.mark.parametrize(
    "first", [BLACK, BLACK + 128, road(seed=3)], ids=["black", "grey", "other"]
)
def test_a_wrong_first_frame_does_not_blind_it(first):
    assert play([first], (1.75, EMPTY), (5, DROPPED)) == [("dropped", 1, 4)]


def test_a_drop_is_found_by_a_shaking_camera():
    shifts = np.random.default_rng(0).uniform(-3, 3, (3, 5 * RATE, 2))
    parts = [
        [scene(*boxes, shift=shift) for shift in own]
        for boxes, own in zip([(), (OBJECT,), ()], shifts, strict=True)
    ]
    assert play(*parts) == [("dropped", 1, 7), ("cleared", 1, 11)]


@pytest.mark.parametrize(("x", "y"), [(8, 5), (16, 4)])
def test_a_drop_after_a_knock_is_boxed_where_it_shows(x, y):
    monitor = Monitor(predictor(), rate=RATE)
    play((3, EMPTY), (3, scene(shift=(x, y))), (3, scene(OBJECT, shift=(x, y))), monitor=monitor)
    assert monitor.alarms[0].bbox == pytest.approx([60 + x, 50 + y, 12, 12], abs=1)


@pytest.mark.parametrize(
    "change",
    [
        dict(shift=(8, 5)),
        dict(shift=(30, 9)),
        dict(light=0.5),
        dict(light=1.3),
        dict(light=_shaded()),
    ],
    ids=["knock", "hard knock", "dusk", "glare", "shadow"],
)
def test_an_alarm_outlasts_a_lasting_change_and_then_clears(change):
    events = play((5, EMPTY), (5, DROPPED), (30, scene(OBJECT, **change)), (5, scene(**change)))
    assert events == [("dropped", 1, 7), ("cleared", 1, 41)]


@pytest.mark.parametrize(
    "upset",
    [BLACK, road(seed=3), scene(dark=[(15, 0, 120, 120)]), 255 - scene(dark=[(15, 0, 120, 120)])],
    ids=["black", "turned away", "dark lorry", "white lorry"],
)
@pytest.mark.parametrize(("shown", "hidden"), [(5, 3), (5, 30), (1, 3), (0, 30)])
def test_an_upset_changes_nothing(upset, shown, hidden):
    events = play((5, EMPTY), (shown, DROPPED), (hidden, upset), (15, DROPPED), (3, EMPTY))
    assert kinds(events) == [("dropped", 1), ("cleared", 1)]
    assert events[1][2] == 21 + shown + hidden


@pytest.mark.parametrize(
    "upset",
    [scene(OBJECT, shift=(30, 9)), scene(OBJECT, shift=(-70, 0)), road(seed=3)],
    ids=["hard knock", "out of view", "turned away"],
)
def test_an_alarm_is_not_cleared_by_a_view_that_lasts(upset):
    events = play((5, EMPTY), (5, DROPPED), (150, upset), (5, DROPPED), (15, EMPTY))
    assert kinds(events) == [("dropped", 1), ("cleared", 1)] and events[1][2] > 165


def test_an_object_that_a_knock_puts_out_of_the_picture_is_not_cleared():
    box = (1, 50, 9, 12)
    events = play((5, EMPTY), (5, scene(box)), (10, scene(box, shift=(-11, 0))))
    assert kinds(events) == [("dropped", 1)]


def test_an_alarm_in_a_new_view_clears_at_once():
    events = play((15, road(seed=3) // 2), (12, EMPTY), (5, DROPPED), (3, EMPTY))
    assert events == [("dropped", 1, 29), ("cleared", 1, 33)]


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_camera_is_blank_if_it_starts_with_one_colour(level):
    monitor = Monitor(predictor(), rate=RATE)
    play((3, BLACK + level), monitor=monitor)
    assert monitor.viewpoint.blank


@pytest.mark.parametrize("size", [(720, 32), (4000, 40), (32, 720)])
def test_a_strip_of_a_frame_is_watched(size):
    assert play((3, road(*size))) == []


def test_an_alarm_outlasts_a_night_too_dark_to_see_it_by():
    lamp = np.full((*EMPTY.shape[:2], 1), 1.0)
    lamp[:, :130] = 0
    lights = [np.maximum(lamp, x) for x in (*np.linspace(1, 0.01, 30), *np.linspace(0.01, 1, 30))]
    night = [(1 if n != 30 else 20, scene(OBJECT, light=x)) for n, x in enumerate(lights)]
    events = play((3, EMPTY), (3, DROPPED), *night, (5, DROPPED), (3, EMPTY))
    assert events == [("dropped", 1, 5), ("cleared", 1, 91)]


def test_a_drop_just_before_a_change_of_light_is_found():
    assert kinds(play((5, EMPTY), (1, DROPPED), (10, scene(OBJECT, light=0.6)))) == [("dropped", 1)]


def test_a_drop_is_found_after_the_camera_has_been_turned_for_good():
    assert play((15, road(seed=3) // 2), (12, EMPTY), (5, DROPPED)) == [("dropped", 1, 29)]


def test_a_camera_may_change_its_resolution():
    larger = cv2.resize(DROPPED, None, fx=2, fy=2)
    assert play((5, EMPTY), (5, DROPPED), (5, larger)) == [("dropped", 1, 7)]


@pytest.mark.parametrize(("width", "side"), [(1920, 12), (3840, 20)])
def test_a_small_object_in_a_large_frame_is_found(width, side):
    ground, box = road(width, width * 9 // 16), (900, 600, side, side)
    monitor = Monitor(predictor(), rate=RATE, hold=1)
    play((1, ground), (1.5, scene(box, ground=ground)), monitor=monitor)
    assert [alarm.bbox for alarm in monitor.alarms] == [pytest.approx(box, abs=2)]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        (dict(region=[(0, 0), (50, 0), (50, 120)]), 0),
        (dict(region=[(0.1, 0.1), (0.75, 0.1), (0.7, 1)]), 1),
        (dict(region=[(0.6, 0.1), (0.9, 0.1), (0.9, 1)]), 0),
        (dict(region=[[(0, 0), (50, 0), (50, 120)], [(0.3, 0.3), (0.6, 0.3), (0.4, 0.9)]]), 1),
        (dict(region=np.ones((32, 48))), 1),
        (dict(min_size=13), 0),
        (dict(hold=4), 0),
        (dict(hold=0), 1),
        (dict(threshold=1), 0),
        (dict(size=(120, 90)), 1),
    ],
)
def test_options(options, count):
    assert len(play((3, EMPTY), (3, DROPPED), **options)) == count


@pytest.mark.parametrize(
    "region",
    [
        [(0, 0), (50, 50)],
        [(0, 0), (20, 20), (40, 40)],
        [(0, 0), (1920, 0), (1920, 1080)],
        [(0.1, 0.1), (0.7, 0.2), (70, 100)],
        [(0, 0), (50, np.nan), (50, 50)],
        np.zeros((32, 48)),
    ],
)
def test_a_region_that_would_silence_alarms_is_refused(region):
    with pytest.raises(InputError, match="region"):
        play((1, EMPTY), region=region)


def test_alarms_have_their_own_threshold_until_the_user_names_one():
    stored = ChangeProcessing(threshold=0.7, alarm_threshold=0.3)
    for options, expected in (({}, 0.3), (dict(size=64), 0.3), (dict(threshold=0.9), 0.9)):
        monitor = Monitor(Predictor("none", None, stored.changed(**options)))
        assert monitor.processing.threshold == expected


@pytest.mark.parametrize("remembers", [True, False])
@pytest.mark.parametrize(("shown", "cleared_at"), [(DROPPED, 11), (EMPTY, 1)])
def test_another_monitor_takes_over_standing_alarms(remembers, shown, cleared_at):
    first, second = (Monitor(predictor(), rate=RATE) for _ in range(2))
    play((3, EMPTY), (3, DROPPED), monitor=first)
    second.resume([alarm.record() for alarm in first.alarms], first.memory() if remembers else {})
    ((kind, number, time),) = play((10, shown), (5, EMPTY), monitor=second)
    assert (kind, number) == ("cleared", 1) and time == pytest.approx(cleared_at, abs=1)


@pytest.mark.parametrize("fresh", [True, False])
@pytest.mark.parametrize("shift", [(8, 5), (30, 9)])
def test_a_standing_alarm_is_taken_over_after_a_knock(fresh, shift):
    first, second = (Monitor(predictor(), rate=RATE) for _ in range(2))
    knocked = scene(OBJECT, shift=shift)
    play((3, EMPTY), (3, DROPPED), (3, knocked), monitor=first)
    second.resume([alarm.record() for alarm in first.alarms], first.memory(), fresh=fresh)
    assert play((20, knocked), (5, scene(shift=shift)), monitor=second) == [("cleared", 1, 21)]


def test_a_drop_between_two_monitors_is_found():
    first, second = (Monitor(predictor(), rate=RATE) for _ in range(2))
    play((3, EMPTY), monitor=first)
    second.resume([], first.memory())
    assert kinds(play((6, DROPPED), monitor=second)) == [("dropped", 1)]


def test_cameras_share_a_batch_and_the_network_rests_otherwise():
    shared = predictor()
    monitors = [Monitor(shared) for _ in range(8)]
    found = [
        events
        for number, image in enumerate(frames_of((3, EMPTY), (10, DROPPED)))
        for events in feed_together(
            [(x, Frame(number, number / RATE, image.view)) for x in monitors]
        )
        if events
    ]
    assert [events[0].time for events in found] == [5] * 8
    assert shared.engine.batches == [16]


def test_frames_between_looks_are_not_even_converted():
    monitor, loads = Monitor(predictor()), itertools.count()
    for number in range(250):
        feed_together([(monitor, Frame(number, number / 25, lambda: (next(loads), EMPTY)[1]))])
    assert next(loads) == 40


def test_the_median_is_exact():
    images = [photo(seed=seed) for seed in range(9)]
    assert np.array_equal(median_image(images), np.median(images, axis=0))
