import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from roads import road, scene

from mmshadow.monitor.registration import STILL, Registration

SIZE = 480, 320
CORNERS = np.array([[[100.0, 80], [380, 80], [100, 240], [380, 240]]])


def lanes():
    """Lane lines and a stop line, with next to no corners to track."""
    image = np.full((SIZE[1], SIZE[0], 3), 110, np.uint8)
    for top, bottom in ((150, -200), (215, 110), (265, 370), (330, 680)):
        cv2.line(image, (top, -10), (bottom, 330), (220, 220, 220), 4, cv2.LINE_AA)
    return cv2.line(image, (0, 60), (480, 70), (220, 220, 220), 4, cv2.LINE_AA)


@settings(max_examples=25, deadline=None)
@given(st.floats(-20, 20), st.floats(-20, 20), st.floats(-1, 1))
def test_a_blurred_jolt_is_found_from_lines_alone_behind_a_lorry(x, y, degrees):
    motion = cv2.getRotationMatrix2D((240, 160), degrees, 1) + np.outer([x, y], [0, 0, 1])
    frame = cv2.warpAffine(lanes(), motion, SIZE, borderMode=cv2.BORDER_REPLICATE)
    frame[150:, 250:400] = road(150, 170)
    found = Registration(lanes())(cv2.blur(frame, (5, 1)), STILL)
    assert np.abs(cv2.transform(CORNERS, found - motion)).max() < 2


def test_a_vehicle_that_fills_a_third_of_the_picture_is_not_followed():
    ground, lorry = road(*SIZE), road(200, 250, seed=1)
    first, second = ground.copy(), ground.copy()
    first[40:290, 100:300] = second[40:290, 110:310] = lorry
    assert Registration(first)(second, STILL) is STILL


def test_a_camera_at_rest_keeps_exactly_its_motion():
    ground = road(*SIZE)
    register, frame = Registration(ground), scene(shift=(8, 5), ground=ground)
    known = register(frame, STILL)
    assert np.abs(known[:, 2] - (8, 5)).max() < 0.5
    assert register(frame, known) is known
    assert register(ground, known) is STILL
