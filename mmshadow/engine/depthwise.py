"""Depthwise convolutions whose backward pass avoids oneDNN's two slow bf16 kernels."""

from typing import Any

import torch
from torch import Tensor, nn


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, stride: int, padding: int) -> Tensor:
        context.save_for_backward(x, weight)
        context.stride, context.padding = stride, padding
        return torch.conv2d(x, weight.to(x.dtype), None, stride, padding, 1, len(weight))

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (x, weight), stride, padding = context.saved_tensors, context.stride, context.padding

        def gradient(index: int, of_output: Tensor, step: int, dtype: torch.dtype) -> Tensor:
            tensors = (tensor.to(dtype) for tensor in (of_output, x, weight))
            geometry = ([step] * 2, [padding] * 2, [1, 1], False, [0, 0], len(weight))
            wanted = [index == 0, index == 1, False]
            return torch.ops.aten.convolution_backward(*tensors, None, *geometry, wanted)[index]

        # The strided kernel is many times slower than stride 1 on a gradient spread with zeros.
        spread = grad
        if stride > 1:
            spread = torch.zeros_like(x)
            spread[:, :, ::stride, ::stride] = grad
        # For kernels over 3x3, the weights' gradient is three times faster in fp32.
        precision = x.dtype if weight.shape[2] == 3 else torch.float32
        return gradient(0, spread, 1, x.dtype), gradient(1, grad, stride, precision), None, None


class DepthwiseConv(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if x.dtype == torch.bfloat16 and torch.is_grad_enabled():
            return _Depthwise.apply(x, self.weight, self.stride[0], self.padding[0])
        return super().forward(x)


def speed_up_depthwise(model: nn.Module) -> None:
    """Switch the ordinary depthwise convolutions of a model on the CPU. Weights are untouched."""
    for conv in model.modules():
        if type(conv) is nn.Conv2d and conv.groups == conv.in_channels == conv.out_channels > 1:
            side = conv.kernel_size[0]
            shape = (conv.kernel_size, conv.padding, conv.dilation, conv.padding_mode)
            ordinary = shape == ((side, side), ((side - 1) / 2,) * 2, (1, 1), "zeros")
            if ordinary and conv.bias is None and conv.stride[0] == conv.stride[1]:
                conv.__class__ = DepthwiseConv
