"""Pre- and post-processing in NumPy, shared by testing, prediction, video and exported models."""

from mmshadow.processing.base import Network, Processing
from mmshadow.processing.change import ChangeProcessing
from mmshadow.processing.detection import DetectionProcessing
from mmshadow.processing.results import BoxResult, MaskResult
from mmshadow.processing.shadow import ShadowProcessing

__all__ = ["BY_TASK", "BoxResult", "MaskResult", "Network", "Processing"]

BY_TASK: dict[str, type[Processing]] = {
    kind.task: kind for kind in (ShadowProcessing, ChangeProcessing, DetectionProcessing)
}
