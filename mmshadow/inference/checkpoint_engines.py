"""Which engine runs a model whose weights are in PyTorch."""

import logging

import torch

from mmshadow.engine.precision import fast_dtype
from mmshadow.inference.predictor import Engine
from mmshadow.inference.torch_engine import TorchEngine, checked_device
from mmshadow.inference.tracing import ConversionError, convert
from mmshadow.io.description import Description
from mmshadow.models.base import PixelModel

logger = logging.getLogger("mmshadow")


def best_engine(model: PixelModel, description: Description, *, mask_only: bool = False) -> Engine:
    """PyTorch on a GPU or in bf16. In fp32 on a CPU, ONNX Runtime is faster."""
    device = checked_device(None)
    if device.type == "cpu" and fast_dtype(device) == torch.float32:
        shortcut = mask_only and model.eval().allow_mask_shortcut()
        try:
            return convert(model.eval(), description, mask_only=shortcut)
        except ConversionError as reason:
            logger.warning("Running %s on PyTorch, which is slower: %s", description.name, reason)
    return TorchEngine(model, mask_only=mask_only)
