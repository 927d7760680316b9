"""The dual-stream paper's feature enhancement, equations 1 and 2."""

import torch
from torch import Tensor, nn

from mmshadow.models.layers.attention import Attend
from mmshadow.models.layers.basic import full_precision


class FeatureEnhancer(nn.Module):
    """x + a * position(x) + b * channel(x). With a and b at 0 it starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key = (nn.Conv2d(channels, max(1, channels // 8), 1) for _ in range(2))
        self.value = nn.Conv2d(channels, channels, 1)
        self.attend = Attend()
        self.position_scale = nn.Parameter(torch.zeros(()))
        self.channel_scale = nn.Parameter(torch.zeros(()))

    def position(self, x: Tensor) -> Tensor:
        return self.attend(self.query(x), self.key(x), self.value(x))

    def channel(self, x: Tensor) -> Tensor:
        pixels = x.permute(0, 2, 3, 1)
        rows = pixels.flatten(1, 2)  # N x positions x C
        # Affinities are sums over the whole map, far too large for half precision.
        with full_precision(x):
            exact = rows.float()
            affinity = (exact.transpose(1, 2) @ exact).softmax(dim=2)
        mixed = rows @ affinity.transpose(1, 2).to(x.dtype)
        return mixed.reshape(pixels.shape).permute(0, 3, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.position_scale * self.position(x) + self.channel_scale * self.channel(x)
