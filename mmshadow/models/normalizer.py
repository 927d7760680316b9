"""One normaliser for single images and for pairs."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from mmengine.registry import MODELS
from mmengine.structures import PixelData
from torch import Tensor
from torch.nn import functional as F

from mmshadow.io.masks import IGNORE
from mmshadow.processing.geometry import padded_size


@MODELS.register_module()
class PairNormalizer(BaseDataPreprocessor):
    """Treats every three channels as one BGR image, and each image alike.

    `mean` and `std` are in the channel order that the network takes. The defaults are ImageNet's.
    """

    def __init__(
        self,
        *,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
        bgr_to_rgb: bool = True,
    ) -> None:
        super().__init__(non_blocking=True)
        self.bgr_to_rgb = bgr_to_rgb
        # The plain path and the exporter turn this off.
        self.channels_last = True
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32), persistent=False)
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32), persistent=False)

    def normalize(self, pixels: Tensor) -> Tensor:
        """NxHxWx3 BGR from 0 to 255, to Nx3xHxW."""
        # Arithmetic on whole planes is vectorised, and on interleaved channels it is not.
        planes = pixels.permute(0, 3, 1, 2).contiguous()
        ordered = planes.flip(1) if self.bgr_to_rgb else planes
        image = (ordered.float() - self.mean.view(-1, 1, 1)) / self.std.view(-1, 1, 1)
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        return image.contiguous(memory_format=layout)

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        data = self.cast_data(data)
        images, samples = data["inputs"], data.get("data_samples")
        width, height = padded_size([max(x.shape[axis] for x in images) for axis in (2, 1)])
        paddings = [(0, width - x.shape[2], 0, height - x.shape[1]) for x in images]
        pixels = torch.stack([F.pad(x, pad) for x, pad in zip(images, paddings, strict=True)])
        parts = [self.normalize(part.permute(0, 2, 3, 1)) for part in pixels.split(3, dim=1)]
        for sample, padding in zip(samples or [], paddings, strict=False):
            sample.set_metainfo(dict(batch_input_shape=(height, width), img_padding_size=padding))
            if training and "gt_sem_seg" in sample:
                labels = F.pad(sample.gt_sem_seg.data, padding, value=IGNORE)
                sample.gt_sem_seg = PixelData(data=labels)
        return dict(inputs=torch.cat(parts, dim=1), data_samples=samples)
