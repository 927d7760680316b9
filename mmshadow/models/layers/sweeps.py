"""DODNet's four-direction context, equations 7 to 12."""

import torch
from torch import Tensor, nn

from mmshadow.models.layers.basic import conv_block, full_precision

# For each quarter of the channels: whether it runs along columns, and whether backwards.
DIRECTIONS = {
    "up": (True, True),
    "down": (True, False),
    "right": (False, False),
    "left": (False, True),
}


class Sweeps(nn.Module):
    """A GRU sweeps each quarter of an NxCxHxW map one way, over all its rows or columns at once."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.grus = nn.ModuleDict(
            {name: nn.GRU(channels // 4, channels // 4) for name in DIRECTIONS}
        )

    def forward(self, x: Tensor) -> Tensor:
        quarters = x.permute(0, 2, 3, 1).float().chunk(4, dim=3)
        with full_precision(x):
            swept = [self._sweep(*pair) for pair in zip(DIRECTIONS, quarters, strict=True)]
        return torch.cat(swept, dim=3).permute(0, 3, 1, 2)

    def _sweep(self, direction: str, quarter: Tensor) -> Tensor:
        vertical, backwards = DIRECTIONS[direction]
        axis = 1 if vertical else 2
        steps = quarter.movedim(axis, 0)  # steps x N x lines x C
        steps = steps.flip(0) if backwards else steps
        context = self.grus[direction](steps.flatten(1, 2))[0].reshape(steps.shape)
        return (context.flip(0) if backwards else context).movedim(0, axis)


class SweepGate(nn.Module):
    """NxCxHxW to an Nx1xHxW mask."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.sweeps = Sweeps(channels)
        self.mix = conv_block(channels, channels // 4, activate=False)
        # Objects are rare, and a mean of unit-variance channels could not reach a sure mask.
        nn.init.constant_(self.mix[1].weight, 3.0)
        nn.init.constant_(self.mix[1].bias, -2.0)

    def forward(self, x: Tensor) -> Tensor:
        return self.mix(self.sweeps(x)).float().mean(dim=1, keepdim=True).sigmoid()
