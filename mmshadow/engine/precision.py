"""What makes training fast: reduced precision where it is native, and a fused optimiser step."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from mmengine.dist import is_distributed
from mmengine.logging import MMLogger
from mmengine.optim import DefaultOptimWrapperConstructor, OptimWrapper
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS
from torch import nn

from mmshadow.engine.state import unwrap
from mmshadow.errors import InputError
from mmshadow.models.normalizer import PairNormalizer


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
    # From 2.9 each operator has a switch, and the old one cannot be read once they differ.
    cudnn = torch.backends.cudnn
    switches = (
        [(getattr(cudnn, x), "fp32_precision", "ieee") for x in ("conv", "rnn")]
        if hasattr(cudnn, "conv")
        else [(cudnn, "allow_tf32", False)]
    )
    before = [getattr(owner, name) for owner, name, _ in switches]
    try:
        for owner, name, exact in switches if enabled else ():
            setattr(owner, name, exact)
        yield
    finally:
        for (owner, name, _), value in zip(switches, before, strict=True):
            setattr(owner, name, value)


def lay_out(model: nn.Module, *, fast: bool) -> None:
    """Channels last on the fast path, for the weights and the inputs."""
    layout = torch.channels_last if fast else torch.contiguous_format
    for module in model.modules():
        if isinstance(module, PairNormalizer):
            module.channels_last = fast
        elif isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
            module.to(memory_format=layout)


def _joined(groups: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One group for each distinct set of options."""
    joined: dict[str, dict[str, Any]] = {}
    for group in groups:
        options: dict[str, Any] = dict(group, params=[])
        joined.setdefault(repr(options), options)["params"] += group["params"]
    return list(joined.values())


@OPTIM_WRAPPERS.register_module()
class Bfloat16OptimWrapper(OptimWrapper):
    """bf16 needs no loss scaling, and mmengine's `AmpOptimWrapper` refuses a CPU."""

    cast_dtype = torch.bfloat16

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        device, mixed = next(model.parameters()).device, self.cast_dtype != torch.float32
        with super().optim_context(model), torch.autocast(device.type, torch.bfloat16, mixed):
            yield

    def step(self, **options: Any) -> None:
        """`paramwise_cfg` gives each parameter a group, and a fused step makes a call for each."""
        groups = self.optimizer.param_groups
        if self.optimizer.defaults.get("fused"):
            self.optimizer.param_groups = _joined(groups)
        try:
            super().step(**options)
        finally:
            self.optimizer.param_groups = groups


def _not_about_one_parameter(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith("paramwise_options")


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class FastOptimWrapperConstructor(DefaultOptimWrapperConstructor):
    """Gives `OptimWrapper`, and the hosts' `--amp`, the mixed precision that suits the device."""

    def __call__(self, model: nn.Module) -> OptimWrapper:
        device = next(model.parameters()).device
        self._choose_wrapper(device)
        if self.optimizer_cfg["type"] in ("SGD", "Adam", "AdamW"):
            scaled = self.optim_wrapper_cfg["type"] == "AmpOptimWrapper"
            self.optimizer_cfg.setdefault("fused", device.type in ("cpu", "cuda") and not scaled)
        lay_out(unwrap(model), fast=True)
        # The base class logs up to three lines for every parameter.
        MMLogger.get_current_instance().addFilter(_not_about_one_parameter)
        try:
            wrapper = super().__call__(model)
        except (TypeError, KeyError, ValueError) as error:
            raise InputError(f"check the types and keys in optim_wrapper ({error})") from error
        finally:
            MMLogger.get_current_instance().removeFilter(_not_about_one_parameter)
        # `lr_mult=0` saves the work of a gradient, except under DDP, which has counted on it.
        for group in () if is_distributed() or not self.base_lr else wrapper.optimizer.param_groups:
            for parameter in group["params"] if group["lr"] == 0 else ():
                parameter.requires_grad_(False)
        return wrapper

    def _choose_wrapper(self, device: torch.device) -> None:
        config = self.optim_wrapper_cfg
        kind = config.setdefault("type", "OptimWrapper")
        asked_for_dtype = "dtype" in config and device.type == "cuda"
        if kind in ("OptimWrapper", "AmpOptimWrapper") and not asked_for_dtype:
            wrappers = {torch.bfloat16: "Bfloat16OptimWrapper", torch.float16: "AmpOptimWrapper"}
            config["type"] = wrappers.get(fast_dtype(device), "OptimWrapper")
            for key in () if config["type"] == "AmpOptimWrapper" else ("loss_scale", "dtype"):
                config.pop(key, None)
