"""The runner, its loops and hooks, precision and checkpoints. Importing this registers them."""

from mmshadow.engine.hooks import FiniteLossHook, PictureHook, SafeCheckpointHook
from mmshadow.engine.loops import SeededTrainLoop, TuningValLoop
from mmshadow.engine.runner import Runner

__all__ = [
    "FiniteLossHook",
    "PictureHook",
    "Runner",
    "SafeCheckpointHook",
    "SeededTrainLoop",
    "TuningValLoop",
]
