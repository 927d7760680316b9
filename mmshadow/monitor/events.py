"""What the monitor reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import cv2
import numpy as np

from mmshadow.processing.geometry import resize, size_of
from mmshadow.visualization.overlays import GREEN, RED, WHITE, draw_boxes, draw_text

Outline = Sequence[np.ndarray]
PREVIEW_WIDTH = 960


@dataclass(frozen=True, kw_only=True)
class Event:
    """`bbox` is x, y, w, h in the frame. `before` and `after` are BGR frames."""

    event: Literal["dropped", "cleared"]
    id: int
    frame: int
    time: float
    bbox: list[int]
    score: float
    before: np.ndarray = field(repr=False, compare=False)
    after: np.ndarray = field(repr=False, compare=False)
    outline: Outline = field(default=(), repr=False, compare=False)

    def record(self) -> dict[str, Any]:
        return {
            key: getattr(self, key) for key in ("event", "id", "frame", "time", "bbox", "score")
        }

    def draw(self) -> np.ndarray:
        """Before and after, side by side, with the box and the region."""
        pictures = resize(self.before, size_of(self.after)), self.after
        return np.hstack([mark(picture, [self], self.outline) for picture in pictures])


def mark(
    image: np.ndarray, events: Sequence[Event], outline: Outline = (), scale: float = 1
) -> np.ndarray:
    """A copy of the image with these alarms and the outline of a region, at this scale."""
    boxes = np.array([event.bbox for event in events]).reshape(-1, 4) * scale
    corners = np.hstack([boxes[:, :2] - 2, boxes[:, :2] + boxes[:, 2:] + 2])
    picture = draw_boxes(image, corners, [f"#{event.id}" for event in events], [RED] * len(events))
    return _outlined(picture, outline, scale, max(1, image.shape[1] // 600))


def _outlined(picture: np.ndarray, outline: Outline, scale: float, thickness: int) -> np.ndarray:
    lines = [np.rint(line * scale).astype(np.int32) for line in outline]
    return cv2.polylines(picture, lines, True, GREEN, thickness)


def draw_preview(image: np.ndarray, outline: Outline) -> np.ndarray:
    """The region, over a grid of tenths of the frame."""
    scale = max(1, PREVIEW_WIDTH / image.shape[1])
    width, height = (round(side * scale) for side in size_of(image))
    picture = resize(image, (width, height))
    grid = picture.copy()
    places = [(tenth / 10, width * tenth // 10, height * tenth // 10) for tenth in range(1, 10)]
    for _, x, y in places:
        grid[y], grid[:, x] = WHITE, WHITE
    picture = cv2.addWeighted(picture, 0.5, grid, 0.5, 0)
    picture = _outlined(picture, outline, scale, width // 300)
    for share, x, y in places:
        for corner in ((x, 0), (0, y)):
            draw_text(picture, str(share), corner, WHITE)
    return picture
