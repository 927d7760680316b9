"""U-Net's encoder."""

from collections.abc import Sequence
from itertools import pairwise

from mmengine.model import BaseModule
from mmseg.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmshadow.models.layers.basic import conv_block


@MODELS.register_module()
class PlainEncoder(BaseModule):
    """Two 3x3 convolutions for each level, at strides 1, 2, 4 and so on."""

    def __init__(self, *, widths: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(conv_block(before, width, 3), conv_block(width, width, 3))
            for before, width in pairwise([3, *widths])
        )

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        levels = [self.stages[0](image)]
        for stage in self.stages[1:]:
            levels.append(stage(F.max_pool2d(levels[-1], 2, ceil_mode=True)))
        return tuple(levels)
