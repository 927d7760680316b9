"""A costly backbone once, on a blend of the two cameras, beside a cheap one on each."""

from typing import Any

from mmdet.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor

from mmshadow.errors import InputError


@MODELS.register_module()
class BlendedBackbone(BaseModule):
    """Nx6xHxW to the levels of `detail`, then those of `shared`.

    Args:
        detail: A backbone that takes the pair, and gives the finer levels.
        shared: A backbone that takes one image, and gives the coarser levels.
        thermal_share: The thermal image's weight in the blend that `shared` sees.
    """

    def __init__(
        self, *, detail: dict[str, Any], shared: dict[str, Any], thermal_share: float = 0.6
    ) -> None:
        super().__init__()
        if not 0 <= thermal_share <= 1:
            raise InputError("give thermal_share from 0 to 1")
        self.detail, self.shared = MODELS.build(detail), MODELS.build(shared)
        self.thermal_share = thermal_share

    def forward(self, pair: Tensor) -> tuple[Tensor, ...]:
        finer = self.detail(pair)
        visible, thermal = pair.split(3, dim=1)
        return (*finer, *self.shared(visible + self.thermal_share * (thermal - visible)))
