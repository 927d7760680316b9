"""YOLOv5's FPN and PAN."""

from collections.abc import Sequence

from mmdet.models.necks import YOLOXPAFPN
from mmdet.registry import MODELS
from torch import nn


@MODELS.register_module()
class PathAggregationNeck(YOLOXPAFPN):
    """YOLOX's neck without its three closing 1x1 convolutions. Each level keeps its width."""

    def __init__(self, *, in_channels: Sequence[int], blocks: int = 1) -> None:
        super().__init__(list(in_channels), in_channels[0], num_csp_blocks=blocks)
        self.out_convs = nn.ModuleList(nn.Identity() for _ in in_channels)
