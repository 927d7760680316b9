"""Running a model through PyTorch, on the fast path or the plain one."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from mmengine.device import get_device
from torch import Tensor

from mmshadow.engine.precision import exact_fp32, fast_dtype
from mmshadow.errors import InputError
from mmshadow.inference.fusion import fuse
from mmshadow.inference.replay import Method, Replayer
from mmshadow.io.processes import local_rank
from mmshadow.models.backbones.dinov2 import merge_updates
from mmshadow.models.base import PixelModel

CPU_BATCH_PIXELS = 2**18
# The GPU memory to have for each pixel of a batch. It leaves room for several graphs.
BYTES_PER_PIXEL = 2**13


def checked_device(name: str | None) -> torch.device:
    """Without a name, a GPU if there is one: its own for each process of a run."""
    name = name or get_device()
    try:
        if name == "cuda":
            name = f"cuda:{local_rank() % max(1, torch.cuda.device_count())}"
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} is not available here; try cpu") from error


class TorchEngine:
    """Takes over `model`, and rewrites it unless `plain`. With `exact` it stays in fp32."""

    def __init__(
        self,
        model: PixelModel,
        *,
        device: str | None = None,
        plain: bool = False,
        exact: bool = False,
        mask_only: bool = False,
    ) -> None:
        self.device = checked_device(device)
        self.model, self._on_cuda = model.to(self.device).eval(), self.device.type == "cuda"
        self.dtype = torch.float32 if plain or exact else fast_dtype(self.device)
        self.replayer = Replayer() if self._on_cuda and not plain else None
        self.batch_pixels = 1 if plain else CPU_BATCH_PIXELS
        self._busy = threading.RLock()
        model.data_preprocessor.channels_last = not plain
        if not plain:
            merge_updates(model)
            blank = torch.zeros(1, 64, 64, 3, dtype=torch.uint8, device=self.device)
            fuse(model, lambda: model.infer(*(blank for _ in model.processing.inputs)), self.dtype)
        if self.replayer is not None:
            memory = torch.cuda.get_device_properties(self.device).total_memory
            self.batch_pixels = memory // BYTES_PER_PIXEL
        self.mask_only = mask_only and not plain and model.allow_mask_shortcut()

    @contextmanager
    def _running(self) -> Iterator[None]:
        """For one thread at a time, since a graph has one place for its inputs."""
        with self._busy, torch.no_grad(), ExitStack() as stack:
            stack.enter_context(exact_fp32(self.dtype == torch.float32))
            if self._on_cuda:
                stack.enter_context(torch.cuda.device(self.device))
            if self.dtype != torch.float32:
                # A graph would outlive the cached casts that it reads.
                casts = torch.autocast(self.device.type, self.dtype, cache_enabled=False)
                stack.enter_context(casts)
            yield

    def _call(self, method: Method, *inputs: Tensor) -> Sequence[Tensor]:
        return method(*inputs) if self.replayer is None else self.replayer(method, *inputs)

    def _send(self, *batches: np.ndarray, rows: int = 0) -> Sequence[Tensor]:
        """One copy to the device for all the inputs, with blank images up to `rows`."""
        count, *sides = batches[0].shape
        shape = (len(batches), max(rows, count), *sides)
        staged = torch.empty(shape, dtype=torch.uint8, pin_memory=self._on_cuda)
        np.stack(batches, out=staged.numpy()[:, :count])
        staged.numpy()[:, count:] = 0
        return staged.to(self.device, non_blocking=self._on_cuda).unbind()

    def run(self, *batches: np.ndarray) -> list[np.ndarray]:
        count = len(batches[0])
        # Few graphs then serve batches of every length.
        rows = 1 << (count - 1).bit_length() if self.replayer else count
        try:
            with self._running():
                outputs = self._call(self.model.infer, *self._send(*batches, rows=rows))
                return _fetch([output[:count] for output in outputs])
        except torch.OutOfMemoryError:
            if count == 1:
                raise InputError(f"{self.device} is out of memory; try a smaller --size") from None
        self.batch_pixels = min(self.batch_pixels, batches[0][..., 0].size // 2)
        halves = zip(*(np.array_split(batch, 2) for batch in batches), strict=True)
        return [np.concatenate(x) for x in zip(*(self.run(*half) for half in halves), strict=True)]

    def encode(self, batch: np.ndarray) -> Sequence[Tensor]:
        with self._running():
            return self._call(self.model.encode, *self._send(batch))[0].split(1)

    def compare(self, earlier: Sequence[Tensor], later: Sequence[Tensor]) -> list[np.ndarray]:
        with self._running():
            codes = torch.cat(list(earlier)), torch.cat(list(later))
            return _fetch(self._call(self.model.compare, *codes))

    def explain(self, images: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        with self._running():
            return self.model.inner_maps_of(images)


def _fetch(outputs: Sequence[Tensor]) -> list[np.ndarray]:
    return [output.cpu().numpy() for output in outputs]
