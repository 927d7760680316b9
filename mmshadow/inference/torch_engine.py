"""Running a model through PyTorch, on the fast path or the plain one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from mmengine.device import get_device
from torch import Tensor

from mmshadow.engine.precision import exact_fp32, fast_autocast, fast_dtype, keep_freed_memory
from mmshadow.errors import InputError
from mmshadow.inference.fusion import fuse


def checked_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} is not available here; try cpu") from error


class TorchEngine:
    """Takes over `model`, and rewrites it unless `plain`."""

    def __init__(
        self, model: Any, *, device: str | None = None, plain: bool = False, mask_only: bool = False
    ) -> None:
        self.device = checked_device(device or get_device())
        self.model, self.plain = model.to(self.device).eval(), plain
        if plain:
            model.data_preprocessor.channels_last = False
        else:
            keep_freed_memory()
            blank = [np.zeros((1, 64, 64, 3), np.uint8) for _ in model.processing.inputs]
            fuse(model, lambda: model.infer(*model.to_tensors(*blank)), fast_dtype(self.device))
        self.mask_only = mask_only and not plain and model.allow_mask_shortcut()

    def _call(
        self, method: Callable[..., Sequence[Tensor]], *arrays: np.ndarray
    ) -> list[np.ndarray]:
        with (
            torch.inference_mode(),
            exact_fp32(self.plain),
            fast_autocast(self.device, not self.plain),
        ):
            return [output.cpu().numpy() for output in method(*self.model.to_tensors(*arrays))]

    def run(self, *batches: np.ndarray) -> list[np.ndarray]:
        return self._call(self.model.infer, *batches)

    def encode(self, batch: np.ndarray) -> np.ndarray:
        return self._call(self.model.encode, batch)[0]

    def compare(self, earlier: np.ndarray, later: np.ndarray) -> list[np.ndarray]:
        return self._call(self.model.compare, earlier, later)

    def explain(self, images: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        with fast_autocast(self.device, not self.plain):
            return self.model.explain(images)
