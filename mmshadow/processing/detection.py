"""From a visible and a thermal image to boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mmshadow.errors import InputError
from mmshadow.processing.base import Network, Processing, mirror
from mmshadow.processing.geometry import fit_inside, size_of, to_network
from mmshadow.processing.results import BoxResult

MAX_CANDIDATES = 3000


@dataclass(kw_only=True)
class DetectionProcessing(Processing):
    """Both images are scaled to fit `size`, keeping their shape. `threshold` is a box's score."""

    task = "rgbt"
    inputs = ("visible", "thermal")
    outputs = ("boxes", "scores")

    size: Sequence[int] = (640, 512)
    threshold: float = 0.25
    classes: Sequence[str] = ("person",)
    nms_iou: float = 0.5
    max_boxes: int = 300

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.classes, str):
            raise InputError(f"classes must be a list, such as [{self.classes!r}]")

    def prepare(self, image: np.ndarray) -> np.ndarray:
        return to_network(image, fit_inside(size_of(image), self.size))[None]

    def __call__(self, network: Network, images: Sequence[np.ndarray]) -> BoxResult:
        batches = [self.prepare(image) for image in images]
        boxes, scores = (output[0] for output in network(*batches))
        if self.flip:
            more_boxes, more_scores = (output[0] for output in network(*map(mirror, batches)))
            width = batches[0].shape[2]
            more_boxes = more_boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0]
            boxes, scores = np.vstack([boxes, more_boxes]), np.vstack([scores, more_scores])

        anchors, labels = np.nonzero(scores > self.threshold)
        best = np.argsort(-scores[anchors, labels], kind="stable")[:MAX_CANDIDATES]
        anchors, labels = anchors[best], labels[best]
        size = size_of(images[0])
        scale = np.tile(np.divide(size, fit_inside(size, self.size)), 2)
        boxes = (boxes[anchors] * scale).clip(0, np.tile(size, 2))
        scores = scores[anchors, labels]

        kept = self._suppress(boxes, scores, labels)
        return BoxResult(
            images=images,
            boxes=boxes[kept].astype(np.float32),
            scores=scores[kept],
            labels=labels[kept],
            classes=self.classes,
        )

    def _suppress(self, boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
        # A box in the padding has no area once it is clipped.
        scores = scores * (sized[:, 2:] > 0).all(axis=1)
        kept = cv2.dnn.NMSBoxesBatched(sized, scores, labels.astype(np.int32), 0, self.nms_iou)
        return np.asarray(kept, int).reshape(-1)[: self.max_boxes]
