"""mmengine 0.10.7 cannot read its own checkpoints on torch 2.6+, and fully unpickles URLs."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader, checkpoint


def _history_statistic(owner: object, name: str) -> Any:
    if owner is not HistoryBuffer or name not in ("min", "max", "mean", "current"):
        raise ValueError(f"a checkpoint may not look up {name!r} on {owner!r}")
    return getattr(HistoryBuffer, name)


def _allowed() -> list[Any]:
    rebuilders: list[Any] = [np.empty(0).__reduce__()[0], np.float64(0).__reduce__()[0]]
    return [
        HistoryBuffer,
        np.ndarray,
        np.dtype,
        *(type(np.dtype(code)) for code in ("f8", "f4", "i8")),
        # NumPy 1 and 2 pickle these under different module names.
        *(
            (function, f"numpy.{core}.multiarray.{function.__name__}")
            for function in rebuilders
            for core in ("core", "_core")
        ),
        (_history_statistic, "builtins.getattr"),
    ]


def load_file(filename: str, map_location: Any = "cpu") -> dict[str, Any]:
    """Read tensors and plain data. A file that asks for anything else is refused."""
    path = Path(filename).expanduser()
    with torch.serialization.safe_globals(_allowed()):
        return torch.load(path, map_location, weights_only=True, mmap=zipfile.is_zipfile(path))


def load_url(
    filename: str, map_location: Any = "cpu", model_dir: str | None = None
) -> dict[str, Any]:
    with torch.serialization.safe_globals(_allowed()):
        return torch.hub.load_state_dict_from_url(
            filename, model_dir, map_location, weights_only=True
        )


def apply() -> None:
    CheckpointLoader.register_scheme("", load_file, force=True)
    CheckpointLoader.register_scheme(("http://", "https://"), load_url, force=True)
    # open-mmlab://, torchvision:// and mmcls:// call this directly.
    checkpoint.load_from_http = load_url
