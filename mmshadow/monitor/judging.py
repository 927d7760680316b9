"""Whether a candidate is a dropped object: the network's word, and what it cannot see."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mmshadow.monitor.candidates import Candidate
from mmshadow.monitor.captions import is_caption
from mmshadow.monitor.pixels import area, box_of, grow, over, touching
from mmshadow.monitor.scene import TICKS, Scene
from mmshadow.monitor.signs import BARE_OUTLINE, is_spindly, measure
from mmshadow.processing.geometry import resize

# The side of the network's views, and the candidate's side in each of them, in pixels.
VIEW, SIDES = 96, (60, 40)
# A speck is enlarged no more than this.
MAX_ZOOM = 2.25
MIN_MARKED = 0.1
# A doubt of 1 moves the score that is needed this far from the threshold towards 1.
DOUBT_WEIGHT, HOPELESS = 0.6, 1.6
# The signs that ask nothing of a blob's shape or company, which the network's marks may change.
OWN_SIGNS = ("settling", "wobble", "pixels", "sharpness", "outline", "see_through", "in_place")
# Above this score, doubt delays an alarm less and less.
SURE_SCORE = 0.7
# Networks take a ladder or a pole for a road marking. Its shape is neither a vehicle's nor a
# person's, which is worth this score if it stands out this well.
SPINDLY_SCORE, SPINDLY_OUTLINE = 0.5, 3.0


def _squares(candidate: Candidate) -> list[tuple[int, int, int]]:
    """The left, top and side of what each view shows."""
    x, y, width, height = candidate.box
    zooms = [min(SIDES[0] / candidate.side, MAX_ZOOM) * side / SIDES[0] for side in SIDES]
    sides = [round(VIEW / zoom) for zoom in zooms]
    return [(x + (width - side) // 2, y + (height - side) // 2, side) for side in sides]


def _crop(image: np.ndarray, left: int, top: int, side: int) -> np.ndarray:
    inside = image[max(0, top) : top + side, max(0, left) : left + side]
    above, before = max(0, -top), max(0, -left)
    below, after = side - above - inside.shape[0], side - before - inside.shape[1]
    whole = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE)
    return resize(whole, (VIEW, VIEW))


def views_of(candidate: Candidate, scene: Scene) -> list[tuple[np.ndarray, ...]]:
    """The road and the frame around it, at the sizes that a network knows best.

    They all have one shape, so any candidates of any cameras share a batch.
    """
    return [
        (_crop(scene.road, *place), _crop(scene.frame, *place)) for place in _squares(candidate)
    ]


def _in_window(candidate: Candidate, maps: Sequence[np.ndarray]) -> list[np.ndarray]:
    rows, columns = candidate.window
    placed = []
    for probability, (left, top, side) in zip(maps, _squares(candidate), strict=True):
        zoom = side / len(probability)
        x, y = left - columns.start + (zoom - 1) / 2, top - rows.start + (zoom - 1) / 2
        matrix = np.array([[zoom, 0, x], [0, zoom, y]])
        placed.append(cv2.warpAffine(probability, matrix, candidate.mask.shape[::-1]))
    return placed


@dataclass(frozen=True)
class Verdict:
    """`mask` is the object's, in the candidate's window, or None if it is no drop.

    `bare` says that the candidate is road, from which something has left.
    """

    score: float = 0.0
    mask: np.ndarray | None = None
    bare: bool = False


def verdict_without_network(candidate: Candidate, scene: Scene, free: np.ndarray) -> Verdict | None:
    """Most candidates are specks, glare, or restless. This spares the network those."""
    signs = measure(scene, candidate.window, candidate.mask, free[candidate.window])
    if signs.doubt(*OWN_SIGNS) <= HOPELESS:
        return None
    return Verdict(bare=signs.outline < BARE_OUTLINE)


def judge(
    candidate: Candidate,
    scene: Scene,
    maps: Sequence[np.ndarray],
    threshold: float,
    free: np.ndarray,
) -> Verdict:
    """The more there is to doubt, the surer the network must be, and the longer it must lie.

    `maps` are the probabilities for the candidate's views. `free` leaves out standing alarms.
    """
    window, free = candidate.window, free[candidate.window]
    maps = _in_window(candidate, maps)
    marked = over(np.max(maps, axis=0), threshold) & scene.standing[window] & free
    marked &= touching(grow(marked, 2), candidate.mask)
    ages, mask, score = scene.age[window], candidate.mask, 0.0
    if area(marked & mask) >= MIN_MARKED * area(mask):
        # The network often marks only a part. What came to rest with that part is the rest.
        age = float(np.median(ages[marked > 0]))
        mask = marked | (mask & cv2.inRange(ages, age - TICKS / 3, age + TICKS / 3))
        means = [cv2.mean(probability, mask)[0] for probability in maps]
        score = (max(means) + float(np.mean(means))) / 2
    signs = measure(scene, window, mask, free)
    if (
        score < SPINDLY_SCORE
        and signs.outline > SPINDLY_OUTLINE
        and is_spindly(scene, window, mask)
    ):
        score = SPINDLY_SCORE
    if not score:
        return Verdict(bare=signs.outline < BARE_OUTLINE)
    doubt, age = signs.doubt(), np.median(ages[mask > 0])
    sure = score >= threshold + doubt * (1 - threshold) * DOUBT_WEIGHT
    longer = min(doubt, 1) * min(1, (1 - score) / (1 - SURE_SCORE))
    lasted = age >= scene.hold * (1 + longer) - TICKS / 2
    if sure and lasted and not is_caption(scene, box_of(mask, window)):
        return Verdict(score, mask)
    return Verdict(score)
