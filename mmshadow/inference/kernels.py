"""Inference-only stand-ins for standard layers, on oneDNN's CPU kernels."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from mmshadow.models.layers.attention import Attend
from mmshadow.models.layers.sweeps import Sweeps

# Below these sizes, integers would add error and save little time.
INTEGER_CHANNELS, INTEGER_PRODUCTS = 256, 5e8
# A chunk of this many logits stays in the cache.
CHUNK_LOGITS = 2**20
# bf16 has 128 steps in each octave, and reaches from exp(-87) to exp(88).
STEPS_PER_NAT, BITS_OF_ONE = 128 / math.log(2), 0x3F80
MAX_STEPS = 60 * STEPS_PER_NAT


class PackedConv(nn.Module):
    """A convolution whose weights are reordered once for each input shape, not on each call."""

    def __init__(self, conv: nn.Conv2d, dtype: torch.dtype, activation: str) -> None:
        super().__init__()
        self.weight = conv.weight.detach().to(dtype, memory_format=torch.channels_last)
        self.bias = None if conv.bias is None else conv.bias.detach().to(dtype)
        self.geometry = (conv.padding, conv.stride, conv.dilation, conv.groups)
        self.activation = activation
        self.packed: tuple[Any, Any] = (None, None)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype, memory_format=torch.channels_last)
        ops, (shape, weight) = torch.ops.mkldnn, self.packed
        if shape != x.shape:
            weight = ops._reorder_convolution_weight(self.weight, *self.geometry, x.shape)
            self.packed = (x.shape, weight)
        return ops._convolution_pointwise.default(
            x, weight, self.bias, *self.geometry, self.activation, [], ""
        )


def _range(x: Tensor) -> list[float]:
    """Without negative numbers, bf16 has the order of its bits, which compare faster."""
    bits = torch.stack(x.view(torch.int16).aminmax())
    return (bits.view(torch.bfloat16) if bits[0] >= 0 else torch.stack(x.aminmax())).tolist()


class IntegerConv(PackedConv):
    """A bf16 convolution that runs its largest products in 8-bit integers.

    Each input is scaled by its own range, so nothing is calibrated and nothing is clipped.
    """

    def __init__(self, conv: nn.Conv2d, activation: str) -> None:
        super().__init__(conv, torch.bfloat16, activation)
        self.exact_bias = None if conv.bias is None else conv.bias.detach()
        self.products_per_pixel = conv.weight.numel() / math.prod(conv.stride)
        self.integers: tuple[Any, Any] = (None, None)

    @staticmethod
    def suits(conv: nn.Conv2d) -> bool:
        wide = conv.groups == 1 and min(conv.weight.shape[:2]) >= INTEGER_CHANNELS
        return wide and torch.cpu._is_vnni_supported()

    def _pack(self, shape: torch.Size, zero: int) -> tuple[Tensor, Tensor, Tensor]:
        scales = self.weight.abs().amax(dim=(1, 2, 3)).float().clamp(min=1e-12) / 127
        levels = (self.weight / scales.view(-1, 1, 1, 1)).round_().to(torch.int8).contiguous()
        padding, stride, *rest = self.geometry
        packed = torch.ops.onednn.qconv_prepack(
            levels, scales, 1.0, zero, stride, padding, *rest, shape
        )
        return packed, scales, torch.zeros_like(scales, dtype=torch.long)

    def forward(self, x: Tensor) -> Tensor:
        if math.prod(x.shape[2:]) * self.products_per_pixel < INTEGER_PRODUCTS:
            return super().forward(x)
        x = x.to(torch.bfloat16, memory_format=torch.channels_last)
        low, high = _range(x.permute(0, 2, 3, 1))
        # One level is spare, because the zero point rounds up so that no level falls below 0.
        scale = max(max(high, 0) - min(low, 0), 1e-12) / 254
        zero = math.ceil(-low / scale) if low < 0 else 0
        levels = x.mul(1 / scale).round_()
        # PyTorch's direct cast to uint8 is not vectorised.
        levels = (levels.add_(zero) if zero else levels).to(torch.int16).to(torch.uint8)

        layout, weights = self.integers
        if layout != (x.shape, zero > 0):
            weights = self._pack(x.shape, zero)
            self.integers = ((x.shape, zero > 0), weights)
        padding, stride, *rest = self.geometry
        operands = (levels, scale, zero, *weights, self.exact_bias, stride, padding, *rest)
        return torch.ops.onednn.qconv2d_pointwise.default(
            *operands, 1.0, 0, torch.bfloat16, self.activation, [], ""
        )


class Spread(nn.Module):
    """Channels to `side` x `side` blocks of pixels, in one channels-last copy."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, x: Tensor) -> Tensor:
        (count, _, height, width), side = x.shape, self.side
        blocks = x.permute(0, 2, 3, 1).reshape(count, height, width, side, -1).transpose(2, 3)
        return blocks.reshape(count, height * side, width * side, -1).permute(0, 3, 1, 2)


def as_pointwise(conv: nn.ConvTranspose2d) -> nn.Conv2d:
    """The 1x1 convolution that, before `Spread`, equals a transposed one with stride = kernel."""
    weight = conv.weight.permute(2, 3, 1, 0).flatten(0, 2)
    pointwise = nn.Conv2d(conv.in_channels, len(weight), 1, bias=False, device="meta")
    pointwise.weight = nn.Parameter(weight[..., None, None].contiguous())
    if conv.bias is not None:
        pointwise.bias = nn.Parameter(conv.bias.repeat(conv.stride[0] ** 2))
    return pointwise


def _linear(x: Tensor, weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, None, "none", [], "")


def _exponentials(steps: Tensor, *, shift: bool) -> Tensor:
    """exp(steps / STEPS_PER_NAT) to within 3%, which is about what bf16 logits lose anyway.

    The bits of a float, read as an integer, are nearly linear in its logarithm (Schraudolph, 1999).
    """
    if shift:
        # A row's maximum is 0 or more, but for rounding, so the integers' order is the floats'.
        highest = steps.view(torch.int16).amax(dim=1, keepdim=True).view(torch.bfloat16)
        steps.sub_(highest).clamp_(-MAX_STEPS, 0)
    return steps.to(torch.int16).add_(BITS_OF_ONE).view(torch.bfloat16)


class PackedAttend(Attend):
    """bf16 attention in chunks, with a cheap exponential, and the softmax's division done last."""

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        # Centring the keys leaves the softmax as it is, and puts each row's maximum above 0.
        q, k = q * (self.scale * STEPS_PER_NAT), k - k.mean(dim=1, keepdim=True)
        return torch.stack(list(map(self._one, q, k, v)))

    def _one(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        shift = not q.norm(dim=1).max() * k.norm(dim=1).max() < MAX_STEPS
        rows = max(64, CHUNK_LOGITS // len(k))
        pack = torch.ops.mkldnn._reorder_linear_weight
        keys, values = (pack(x.contiguous(), rows) for x in (k, v.T))
        weights = (_exponentials(_linear(chunk, keys), shift=shift) for chunk in q.split(rows))
        return torch.cat([_linear(x, values).div_(x.sum(dim=1, keepdim=True)) for x in weights])


class PairedSweeps(Sweeps):
    """Steps the GRUs of opposite directions together: on a CPU a step is mostly overhead."""

    def __init__(self, sweeps: Sweeps) -> None:
        nn.Module.__init__(self)
        weights = [gru.all_weights[0] for gru in sweeps.grus.values()]
        inner, outer, inner_bias, outer_bias = (torch.stack(x) for x in zip(*weights, strict=True))
        self.parts = (inner.mT, outer.mT.contiguous(), inner_bias[:, None], outer_bias[:, None])

    def recur(self, sequences: list[Tensor]) -> list[Tensor]:
        return [
            context
            for pair in (slice(0, 2), slice(2, 4))
            for context in _gru(torch.stack(sequences[pair]), *(x[pair] for x in self.parts))
        ]


def _gru(x: Tensor, to_input: Tensor, to_state: Tensor, bias: Tensor, state_bias: Tensor) -> Tensor:
    """`nn.GRU` on GRUs x steps x lines x C, with a stack of weights."""
    width = x.shape[3]
    inputs = torch.baddbmm(bias, x.flatten(1, 2), to_input).unflatten(1, x.shape[1:3])
    states = [torch.zeros_like(x[:, 0])]
    for gates, fresh in zip(*(part.unbind(1) for part in inputs.split(2 * width, 3)), strict=True):
        own_gates, own = torch.baddbmm(state_bias, states[-1], to_state).split(2 * width, dim=2)
        reset, keep = (gates + own_gates).sigmoid_().split(width, dim=2)
        states.append(torch.addcmul(fresh, reset, own).tanh_().lerp_(states[-1], keep))
    return torch.stack(states[1:], dim=1)
