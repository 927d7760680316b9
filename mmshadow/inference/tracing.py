"""From a model to an ONNX graph that is known to follow it."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from mmshadow.inference.onnx_engine import CODES, OnnxEngine
from mmshadow.io.description import KEY, Description
from mmshadow.models.backbones.dinov2 import merge_updates
from mmshadow.models.base import PixelModel

OPSET = 17
# Count, rows and columns. They differ in each, so the check shows a size that tracing froze.
TRACED, CHECKED = (1, 96, 128), (2, 160, 64)
TOLERANCE = 2e-3


class ConversionError(Exception):
    """Its text is the reason, in one line."""


class Graph(nn.Module):
    def __init__(self, model: PixelModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, *pixels: Tensor) -> tuple[Tensor, ...]:
        if self.model.processing.task != "drop":
            return self.model.infer(*pixels)
        codes = [self.model.encode(frame)[0] for frame in pixels]
        return (*self.model.compare(*codes), *codes)


def trace(model: PixelModel, description: Description, *, fold: bool = True) -> bytes:
    """Takes uint8 BGR batches of any size that 32 divides. Without `fold`, weights keep names."""
    merge_updates(model)
    model.data_preprocessor.channels_last = False
    inputs, outputs = list(model.processing.inputs), list(model.processing.outputs)
    outputs += CODES if model.processing.task == "drop" else ()
    # With shared names, the exporter would read one frame's shape from the other.
    axes = {name: {0: f"{name}_count", 1: f"{name}_rows", 2: f"{name}_columns"} for name in inputs}
    for name in outputs:
        free = ("anchors",) if name in ("boxes", "scores") else (f"{name}_rows", f"{name}_columns")
        axes[name] = {0: f"{name}_count"} | dict(enumerate(free, 2 if name in CODES else 1))
    example = tuple(torch.zeros(*TRACED, 3, dtype=torch.uint8) for _ in inputs)
    stream = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # The tracing exporter, because the newer one fails on a GRU of free length.
        torch.onnx.export(
            Graph(model).eval(),
            example,
            stream,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=OPSET,
            do_constant_folding=fold,
            dynamo=False,
        )
    # Protobuf merges messages that follow each other, so the weights need not be parsed again.
    described = onnx.ModelProto()
    onnx.helper.set_model_props(described, {KEY: description.to_json()})
    stream.seek(0, io.SEEK_END)
    stream.write(described.SerializeToString())
    return stream.getvalue()


def convert(model: PixelModel, description: Description, **options: Any) -> OnnxEngine:
    """An engine on the model's checked graph. Raises a `ConversionError` if there can be none."""
    try:
        engine = OnnxEngine(trace(model, description), Path(description.name), **options)
        _check_agreement(engine, model)
    except Exception as error:  # Users' own parts can fail to export in any way.
        raise ConversionError(str(error).strip().partition("\n")[0]) from error
    return engine


def _check_agreement(engine: OnnxEngine, model: PixelModel) -> None:
    """Raise a `RuntimeError` unless the graph follows the model at a size that was not traced."""
    random = np.random.default_rng(0)
    batches = [random.integers(0, 256, (*CHECKED, 3), np.uint8) for _ in model.processing.inputs]
    with torch.no_grad():
        expected = [output.numpy() for output in model.infer(*map(torch.from_numpy, batches))]
    for found, wanted in zip(engine.run(*batches), expected, strict=True):
        limit = TOLERANCE * max(1, np.abs(wanted).max())
        if found.shape != wanted.shape or np.abs(found - wanted).mean() > limit:
            raise RuntimeError("its ONNX graph gives another result than PyTorch")
