"""What makes the fast path fast: reduced precision where it is native, and reused memory."""

import copy
import ctypes
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from mmengine.optim import OptimWrapper
from mmengine.registry import OPTIM_WRAPPERS
from torch import nn

from mmshadow.engine.depthwise import speed_up_depthwise


def fast_dtype(device: torch.device) -> torch.dtype:
    """Emulated bf16 is slower than fp32, so it is used only where the hardware has it."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def fast_autocast(device: torch.device, enabled: bool = True) -> AbstractContextManager[object]:
    dtype = fast_dtype(device)
    if enabled and dtype != torch.float32:
        return torch.autocast(device.type, dtype)
    return nullcontext()


@contextmanager
def exact_fp32(enabled: bool = True) -> Iterator[None]:
    """Recent GPUs round fp32 convolutions to TF32 unless they are told not to."""
    allowed = torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = allowed and not enabled
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = allowed


def lay_out_for_training(model: Any, *, fast: bool) -> None:
    """Call it once the model is on its device."""
    model.data_preprocessor.channels_last = fast
    if fast:
        model.to(memory_format=torch.channels_last)
        if model.data_preprocessor.device.type == "cpu":
            speed_up_depthwise(model)


def fast_optimizer(config: Any, device: torch.device) -> Any:
    """An `optim_wrapper` config with mixed precision and a fused step, unless it sets them."""
    config, dtype = copy.deepcopy(config), fast_dtype(device)
    if config.get("type", "OptimWrapper") == "OptimWrapper":
        wrappers = {torch.bfloat16: "Bfloat16OptimWrapper", torch.float16: "AmpOptimWrapper"}
        config["type"] = wrappers.get(dtype, "OptimWrapper")
    if config["optimizer"]["type"] in ("SGD", "Adam", "AdamW") and dtype != torch.float16:
        config["optimizer"].setdefault("fused", device.type in ("cpu", "cuda"))
    return config


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the kernel and faulting it in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**30)


@OPTIM_WRAPPERS.register_module()
class Bfloat16OptimWrapper(OptimWrapper):
    """bf16 needs no loss scaling, and mmengine's `AmpOptimWrapper` refuses a CPU."""

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        device = next(model.parameters()).device
        with super().optim_context(model), torch.autocast(device.type, torch.bfloat16):
            yield
