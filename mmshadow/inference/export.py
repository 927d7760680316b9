"""Writing a model as ONNX or as slim safetensors."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.torch
from google.protobuf.message import DecodeError
from torch import nn

from mmshadow.errors import InputError
from mmshadow.inference.building import read_model
from mmshadow.inference.end_to_end import end_to_end
from mmshadow.inference.loading import chosen_processing, find_model
from mmshadow.inference.tracing import ConversionError, convert, trace
from mmshadow.io.description import KEY, Description, safetensors_header
from mmshadow.io.files import whole_file
from mmshadow.io.outputs import guard_file
from mmshadow.models.base import DESCRIPTION_ENTRY, PixelModel

logger = logging.getLogger("mmshadow")


def to_onnx(model: PixelModel, description: Description) -> bytes:
    try:
        return convert(model, description, device="cpu").graph.content
    except ConversionError as error:
        raise InputError(f"{description.name}: {error}; export a .safetensors file") from error


def is_export(path: Path) -> bool:
    """Whether this file is a model that `export` wrote."""
    try:
        if path.suffix.lower() == ".onnx":
            entries = onnx.load_from_string(path.read_bytes()).metadata_props
            return any(entry.key == KEY for entry in entries)
        return KEY in safetensors_header(path.read_bytes())[0]["__metadata__"]
    except (DecodeError, ValueError, KeyError, TypeError):
        return False


def to_safetensors(model: nn.Module, description: Description, *, half: bool) -> bytes:
    """With `half`, kernels are stored as fp16. Biases and statistics always keep fp32."""
    weights = {
        name: (tensor.half() if half and tensor.dim() == 4 else tensor).contiguous()
        for name, tensor in model.state_dict().items()
        if name != DESCRIPTION_ENTRY
    }
    return safetensors.torch.save(weights, {KEY: description.to_json()})


def export(
    model: str | Path, out: Path, *, half: bool = False, whole: bool = False, **options: Any
) -> None:
    """The suffix of `out` picks the format. `options` change the stored processing settings.

    With `whole`, an ONNX graph also holds the resizing, the threshold and NMS.
    """
    path, kind = find_model(model), out.suffix.lower()
    if kind not in (".onnx", ".safetensors"):
        raise InputError(f"{out}: name a .onnx or a .safetensors file")
    if (half and kind == ".onnx") or (whole and kind != ".onnx"):
        raise InputError(f"{out}: --half is for a .safetensors file, and --end-to-end for .onnx")
    if whole and (options.get("tile") or options.get("flip")):
        raise InputError("an end-to-end graph runs one view; leave out --tile and --tta")
    guard_file(out, is_export, inputs=[path])
    network, description = read_model(path)
    processing = chosen_processing(description, **options)
    if whole and (processing.tile or processing.flip):
        logger.warning("%s runs the whole view alone, with no tiles or mirror image", out)
        processing = processing.changed(tile=0, flip=False)
    description = replace(description, processing=asdict(processing))
    if kind == ".onnx":
        content = to_onnx(network, description)
        content = end_to_end(content, processing) if whole else content
    else:
        content = to_safetensors(network, description, half=half)
    with whole_file(out) as partial:
        partial.write_bytes(content)


def write_linked_graph(weights: Path) -> None:
    """Write an ONNX graph beside a safetensors file that reads its kernels from that file.

    This is how a starter model runs without torch and without a second copy of its weights.
    """
    graph = onnx.load_from_string(trace(*read_model(weights), fold=False))
    header, start = safetensors_header(weights.read_bytes())
    for tensor in graph.graph.initializer:
        entry = header.get(tensor.name.removeprefix("model."), {})
        if entry.get("dtype") == "F16":
            name, (first, end) = tensor.name, entry["data_offsets"]
            stored = np.empty(entry["shape"], np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(stored, f"{name}.half"))
            onnx.external_data_helper.set_external_data(
                tensor, weights.name, start + first, end - first
            )
            tensor.ClearField("raw_data")
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.graph.node.insert(0, cast)
    weights.with_suffix(".onnx").write_bytes(graph.SerializeToString())
