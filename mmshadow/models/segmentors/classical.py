"""DODNet's two classical baselines, through OpenCV."""

from typing import Any, Literal

import cv2
import numpy as np
from mmengine.model import BaseModel
from mmseg.registry import MODELS

from mmshadow.errors import InputError
from mmshadow.models.base import PixelModel
from mmshadow.processing.change import ChangeProcessing


def _difference(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    grey = (cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in (earlier, later))
    return cv2.absdiff(*grey) / 255


def _gmm(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """A pair gives the mixture one frame to learn from. What it calls shadow is background."""
    mixture = cv2.createBackgroundSubtractorMOG2()
    mixture.apply(earlier)
    foreground = (mixture.apply(later, learningRate=0) == 255).view(np.uint8)
    return cv2.morphologyEx(foreground, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))


@MODELS.register_module()
class ClassicalChange(PixelModel, BaseModel):
    """Has no weights, so it is tested without a checkpoint."""

    processing_type = ChangeProcessing

    def __init__(self, *, method: Literal["difference", "gmm"], test_cfg: dict[str, Any]) -> None:
        super().__init__()
        self.method = {"difference": _difference, "gmm": _gmm}[method]
        self.set_up_processing(test_cfg)

    def run(self, *batches: np.ndarray) -> list[np.ndarray]:
        change = np.array(list(map(self.method, *batches)), np.float32)
        return [change, np.ones_like(change)]

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = "predict") -> Any:
        if mode != "predict":
            raise InputError("a classical baseline can only be tested")
        return self.predict(inputs, data_samples)
