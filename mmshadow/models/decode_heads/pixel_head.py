"""The lightest head."""

from collections.abc import Sequence
from typing import Any

from mmseg.registry import MODELS
from torch import Tensor

from mmshadow.models.decode_heads.binary import BinaryHead


@MODELS.register_module()
class PixelHead(BinaryHead):
    """A 1x1 convolution on the one map of a neck that has done the decoding."""

    def __init__(self, *, channels: int, loss_decode: dict[str, Any]) -> None:
        super().__init__(
            in_channels=[channels], in_index=[-1], channels=channels, loss_decode=loss_decode
        )

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.cls_seg(inputs[-1])
