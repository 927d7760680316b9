"""Reading weights without running code, and loading them strictly."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors
import torch
from mmengine.logging import print_log
from mmengine.runner import CheckpointLoader
from torch import Tensor, nn

from mmshadow.errors import InputError
from mmshadow.io.description import KEY, Description
from mmshadow.io.files import whole_file

# Keys that would import a module, read a file or start a download when the model is built.
OUTSIDE_KEYS = frozenset(
    {"init_cfg", "pretrained", "checkpoint_path", "pretrained_cfg", "pretrained_cfg_overlay"}
)
STEP_FILE = re.compile(r"(?:iter|epoch)_(\d+)\.pth")


def self_contained(config: Any) -> Any:
    """A model config as plain data, without what only served to start training."""
    if isinstance(config, Mapping):
        kept = {key: value for key, value in config.items() if key not in OUTSIDE_KEYS}
        if "model_name" in kept:  # A hub prefix would fetch the architecture's name.
            kept["model_name"] = re.sub(r"^hf[-_]hub:timm/", "", kept["model_name"])
        return {key: self_contained(value) for key, value in kept.items()}
    if isinstance(config, list | tuple):
        return [self_contained(value) for value in config]
    return config.__name__ if isinstance(config, type) else config


def describe(model: Any, config: Mapping[str, Any], name: str) -> Description:
    processing = model.processing
    return Description(
        name=name, task=processing.task, model=self_contained(config), processing=asdict(processing)
    )


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    """A training checkpoint or a safetensors file, as `state_dict`, `meta` and the rest."""
    if "://" not in str(path) and not Path(path).expanduser().is_file():
        raise InputError(f"{path}: no such file")
    try:
        if Path(path).suffix.lower() == ".safetensors":
            with safetensors.safe_open(path, "pt") as file:
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                return dict(state_dict=weights, meta=file.metadata() or {})
        checkpoint = CheckpointLoader._get_checkpoint_loader(str(path))(str(path), "cpu")
        if "state_dict" not in checkpoint:
            checkpoint = dict(state_dict=dict(checkpoint))
        return {"meta": {}} | checkpoint
    except Exception as error:  # A damaged pickle can raise any kind.
        raise InputError(
            f"{path}: not a whole checkpoint of tensors and plain data ({type(error).__name__})"
        ) from error


def write_checkpoint(checkpoint: dict[str, Any], path: Path) -> None:
    for leftover in path.parent.glob(".partial-*.pth"):
        leftover.unlink()
    try:
        with whole_file(path) as partial:
            torch.save(checkpoint, partial)
    except (RuntimeError, OSError) as error:  # torch reports a failed write as a RuntimeError.
        raise InputError(
            f"{path}: could not be written; free some disk space, then --resume"
        ) from error


def step_checkpoints(folder: Path) -> list[Path]:
    """The periodic checkpoints in a work folder, oldest first."""
    found = [(STEP_FILE.fullmatch(path.name), path) for path in folder.glob("*.pth")]
    return [path for _, path in sorted((int(match[1]), path) for match, path in found if match)]


def _fitting(model: nn.Module, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    shapes = {name: tensor.shape for name, tensor in model.state_dict().items()}
    return {name: tensor for name, tensor in weights.items() if shapes.get(name) == tensor.shape}


def load_exactly(model: nn.Module, checkpoint: Mapping[str, Any], path: str | Path) -> None:
    weights, meta = checkpoint["state_dict"], checkpoint["meta"]
    described = Description.from_metadata(meta, Path(path)).name if KEY in meta else None
    wrong = (model.state_dict().keys() | weights.keys()) - _fitting(model, weights).keys()
    if wrong:
        raise InputError(
            f"{path}: holds the weights of {described or 'another model'}; {len(wrong)} tensors do "
            f"not fit this config, such as {min(wrong)}. Use the config that it was trained with."
        )
    model.load_state_dict(weights)


def conflicts(saved: Any, wanted: Any, key: str = "model") -> list[str]:
    """The keys that two model configs both set, and differently. `test_cfg` is free to change."""
    if not (isinstance(saved, dict) and isinstance(wanted, dict)):
        return [] if saved == wanted else [f"{key}={saved!r}"]
    shared = sorted(saved.keys() & wanted.keys() - {"test_cfg"})
    return [
        found for name in shared for found in conflicts(saved[name], wanted[name], f"{key}.{name}")
    ]


def load_for_fine_tuning(model: Any, checkpoint: Mapping[str, Any], path: str | Path) -> None:
    """Load what fits and list what does not. A quarter of the backbone must load."""
    offered = getattr(model, "adapt_weights", dict)(checkpoint["state_dict"])
    weights = _fitting(model, offered)
    backbone = {name for name in model.state_dict() if name.startswith("backbone.")}
    if not weights or len(backbone & weights.keys()) < len(backbone) / 4:
        raise InputError(f"{path}: its backbone does not fit this model; check load_from")
    model.load_state_dict(weights, strict=False)
    for label, names in (
        (
            "Not in the checkpoint, so left as initialised",
            model.state_dict().keys() - weights.keys(),
        ),
        ("Skipped from the checkpoint", offered.keys() - weights.keys()),
    ):
        if names:
            modules = sorted({name.rpartition(".")[0] for name in names})
            print_log(f"{label}: {', '.join(modules)}", "current")


def all_finite(model: nn.Module) -> bool:
    return all(torch.isfinite(tensor).all() for tensor in model.state_dict().values())
