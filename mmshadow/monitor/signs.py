"""What speaks against a drop, in ways that a network which sees two pictures cannot know."""

from dataclasses import dataclass

import cv2
import numpy as np

from mmshadow.monitor.pixels import Window, area, edges, grow, over, square, strongest, touching
from mmshadow.monitor.scene import TICKS, Scene

# For each sign, the value at which doubt begins, and that at which it is 1.
DOUBTS = dict(
    settling=(0.5, 1.5),
    wobble=(0.6, 1.1),
    pixels=(30, 16),
    sharpness=(0.58, 0.45),
    outline=(1.3, 0.7),
    see_through=(0.35, 0.6),
    in_place=(0.8, 0.6),
    alone=(0.5, -0.3),
    whole=(0.6, 0.35),
    upright=(1.8, 2.5),
)
# What arrived during a break in the video may have settled in any way.
UNSEEN_SETTLING = 1.0
SMALL_PIXELS = 150
# Swaying cannot explain a blob of more than this many times its reach.
MAX_SWAYS = 10
# With less of an outline, a blob is road from which something has left.
BARE_OUTLINE = 0.6
SLENDERNESS, SHADOW_GAIN = 7, 0.3


@dataclass(frozen=True)
class Signs:
    """Measures of one blob.

    Attributes:
        settling: The seconds over which its parts came to rest. A vehicle brakes, and a person
            shuffles, where an object stops all at once.
        wobble: How far it is from how it first looked, over what noise explains.
        pixels: Its area. Specks are many, and show little.
        sharpness: The steepest step at its edge, over the whole step. Glare and rain are soft.
        outline: The edges around it, over the road's own. Under 1, something has left.
        see_through: The correlation of its detail with the road's, as in a shadow.
        in_place: What is left of its difference when the road may sway, as a branch or a mast does.
        alone: Its share of all that covers the road around it, such as a person who stands.
        whole: Its share of what arrived with it, such as the rest of a vehicle.
        upright: Its height over its width. What has fallen seldom stands as a person does.
    """

    settling: float
    wobble: float
    pixels: int
    sharpness: float
    outline: float
    see_through: float
    in_place: float
    alone: float
    whole: float
    upright: float

    def doubt(self, *names: str) -> float:
        """The sum over these signs, or all. Neither settling nor shape alone rules a drop out."""
        doubts = {
            name: max(0.0, (getattr(self, name) - none) / (full - none))
            for name, (none, full) in DOUBTS.items()
        }
        # Something small also shows bit by bit as whoever put it down steps away.
        doubts["settling"] = min(doubts["settling"], 1, self.pixels / SMALL_PIXELS)
        # A few pixels may match the road's pattern by chance.
        doubts["see_through"] *= min(1, self.pixels / SMALL_PIXELS) ** 2
        doubts["upright"] = min(doubts["upright"], 1)
        return sum(doubts[name] for name in names or DOUBTS)


def _shared_detail(own: np.ndarray, road: np.ndarray) -> float:
    """A correlation, less what an encoder leaves of the road in a plain surface."""
    strength = np.linalg.norm(road)
    return float(
        own @ road / (strength * max(np.linalg.norm(own), 0.4 * strength) + 4 * len(own) + 1)
    )


def _left_after_swaying(frame: np.ndarray, road: np.ndarray, mask: np.ndarray, sway: int) -> float:
    mask = grow(mask, 2)
    x, y, width, height = cv2.boundingRect(mask)
    if min(width, height) > MAX_SWAYS * sway:
        return 1.0
    own = np.s_[y : y + height, x : x + width]
    road = cv2.copyMakeBorder(road, sway, sway, sway, sway, cv2.BORDER_REPLICATE)
    around = road[y : y + height + 2 * sway, x : x + width + 2 * sway]
    errors = cv2.matchTemplate(around, frame[own], cv2.TM_SQDIFF, mask=mask[own])
    return float(np.sqrt(max(errors.min(), 0) / max(errors[sway, sway], 1)))


def _reach(scene: Scene) -> int:
    """Lenses and encoders spread an edge over more pixels in a large frame."""
    return 3 if scene.road.shape[1] <= 800 else 5


def _closed_and_rim(mask: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square(5))
    rim = cv2.morphologyEx(closed, cv2.MORPH_GRADIENT, square(3)) & ~grow(~free, 2)
    return closed, rim if area(rim) else mask


def _outline(now: np.ndarray, before: np.ndarray, rim: np.ndarray) -> float:
    return cv2.mean(now, rim)[0] / (cv2.mean(before, rim)[0] + 1)


def is_bare(scene: Scene, window: Window, mask: np.ndarray, free: np.ndarray) -> bool:
    """Whether the blob is road from which something has left."""
    now, before = (edges(x[window], _reach(scene)) for x in (scene.frame, scene.road))
    # The edges of a hole may be those of a thing that has just landed there.
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    whole = cv2.drawContours(mask.copy(), outlines, -1, 255, cv2.FILLED)
    return _outline(now, before, _closed_and_rim(whole, free)[1]) < BARE_OUTLINE


def is_outlined(scene: Scene, window: Window, mask: np.ndarray) -> bool:
    """Whether a part of something larger has a new edge nearly all the way round."""
    now, before = (edges(x[window], 5) for x in (scene.frame, scene.road))
    rim = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square(5))
    rim &= ~cv2.erode(rim, square(3))
    return area(rim & over(cv2.subtract(now, before), scene.levels)) > 0.75 * area(rim)


def measure(scene: Scene, window: Window, mask: np.ndarray, free: np.ndarray) -> Signs:
    """`mask` and `free`, which leaves out the standing alarms, lie in the window."""
    frame, road, inside = scene.frame[window], scene.road[window], mask > 0
    early, late = np.percentile(scene.age[window][inside], [15, 85])
    reach = _reach(scene)
    now, before = edges(frame, reach), edges(road, reach)
    closed, rim = _closed_and_rim(mask, free)
    moved = np.median(strongest(cv2.absdiff(frame, scene.still[window]))[inside])
    noise = scene.levels / 3 + scene.slack * 0.4 * np.median(now[inside])
    noise += scene.light_slack * cv2.mean(strongest(frame), mask)[0]
    core = cv2.erode(closed, square(3)) > 0
    detail, road_detail = (
        cv2.Laplacian(cv2.cvtColor(x, cv2.COLOR_BGR2GRAY), cv2.CV_32F)[core] for x in (frame, road)
    )

    def share_of(others: np.ndarray) -> float:
        rest = touching(cv2.morphologyEx(others & free, cv2.MORPH_OPEN, square(3)) | mask, mask)
        border = cv2.morphologyEx(rest, cv2.MORPH_GRADIENT, square(3)) & ~grow(closed, 2)
        rest &= ~grow(closed, 1)
        # Bare road, where the picture of the road still shows a vehicle, is no company.
        if cv2.mean(now, border)[0] < 0.6 * cv2.mean(before, border)[0]:
            return 1.0
        return area(mask) / (area(mask) + area(rest))

    away = scene.away[window]
    arrived = float(np.median(away[inside]))
    unseen = arrived >= (scene.unbroken - 0.5) * TICKS
    _, _, width, height = cv2.boundingRect(mask)
    return Signs(
        settling=max(float(late - early) / TICKS, UNSEEN_SETTLING * unseen),
        wobble=float(moved / noise),
        pixels=area(mask),
        sharpness=float(np.median((grow(now, 2) / (edges(frame, 3 * reach) + 1.0))[rim > 0])),
        outline=_outline(now, before, rim),
        see_through=_shared_detail(detail, road_detail),
        in_place=_left_after_swaying(frame, road, mask, 2 * reach),
        alone=share_of(over(away, 0.7 * min(scene.hold, 2 * TICKS))),
        whole=share_of(cv2.inRange(away, max(1, arrived - TICKS / 2), arrived + TICKS / 2)),
        upright=height / width,
    )


def is_spindly(scene: Scene, window: Window, mask: np.ndarray) -> bool:
    """Whether it is long and nowhere thick, and is no pole's shadow or wet tyre's track."""
    frame, road = scene.frame[window], scene.road[window]
    change = strongest(cv2.absdiff(frame, road))
    # Its longest piece, since a row of letters is thin too.
    bold = mask & over(change, cv2.mean(change, mask)[0] * 0.7)
    length = cv2.connectedComponentsWithStats(bold)[2][1:, 2:4].max(initial=0)
    whole = touching(scene.standing[window], mask)
    thickness = 2 * cv2.distanceTransform(whole, cv2.DIST_L2, 3).max()
    now, before = (np.mean(cv2.mean(x, mask)[:3]) for x in (frame, road))
    shaded = SHADOW_GAIN * before < now < before
    return bool(length >= max(SLENDERNESS * thickness, scene.road.shape[1] / 12) and not shaded)
