"""One encoder for both frames, and a head that compares them."""

from typing import Any

import torch
from mmengine.model import BaseModel
from mmseg.registry import MODELS
from torch import Tensor, nn

from mmshadow.io.labels import CHANGED, IN_EARLIER, IN_LATER
from mmshadow.io.masks import IGNORE
from mmshadow.models.base import PixelModel
from mmshadow.models.decode_heads.pair_heads import PairTarget
from mmshadow.processing.change import ChangeProcessing


def pair_target(samples: list[Any]) -> PairTarget:
    labels = torch.stack([sample.gt_sem_seg.data for sample in samples])
    known = labels.new_tensor([s.get("objects_known", False) for s in samples], dtype=torch.bool)
    known, counted = known.view(-1, 1, 1, 1), labels != IGNORE
    changed, earlier, later = (
        (labels & bit > 0) & counted for bit in (CHANGED, IN_EARLIER, IN_LATER)
    )
    return PairTarget(
        changed, earlier, torch.where(known, later, changed), counted, counted & known
    )


@MODELS.register_module()
class SiameseSegmentor(PixelModel, BaseModel):
    """The features are the last output of the backbone and then of the `decoder` and `neck`.

    Args:
        freeze_norm: Keep the backbone's batch-norm statistics, which a pair or two cannot estimate.
    """

    processing_type = ChangeProcessing

    def __init__(
        self,
        *,
        backbone: dict[str, Any],
        decode_head: dict[str, Any],
        decoder: dict[str, Any] | None = None,
        neck: dict[str, Any] | None = None,
        freeze_norm: bool = True,
        data_preprocessor: dict[str, Any] | None = None,
        test_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(data_preprocessor or dict(type="PairNormalizer"))
        self.backbone = MODELS.build(backbone)
        self.decoder = MODELS.build(decoder) if decoder else nn.Identity()
        self.neck = MODELS.build(neck) if neck else nn.Identity()
        self.decode_head = MODELS.build(decode_head)
        self.freeze_norm = freeze_norm
        self.set_up_processing(test_cfg)

    def train(self, mode: bool = True) -> "SiameseSegmentor":
        super().train(mode)
        for module in self.backbone.modules() if self.freeze_norm else ():
            if isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()
        return self

    def features_and_masks(self, frames: Tensor) -> tuple[Tensor, list[Tensor]]:
        *others, features = self.neck(self.decoder(self.backbone(frames)))
        return features, others[: getattr(self.neck, "mask_count", 0)]

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        """`inputs` is Nx6xHxW: the earlier frame, then the later."""
        if mode == "predict":
            return self.predict(inputs, data_samples)
        features, masks = self.features_and_masks(torch.cat(inputs.split(3, dim=1)))
        if mode == "loss":
            return self.decode_head.loss(features, masks, pair_target(data_samples))
        return self.decode_head(*self.decode_head.code(features, masks).chunk(2))

    def encode(self, pixels: Tensor) -> tuple[Tensor]:
        """A frame's NxCxHxW code. It does not depend on the other frame, so it can be kept."""
        outputs = self.features_and_masks(self.data_preprocessor.normalize(pixels))
        return (self.decode_head.code(*outputs),)

    def compare(self, earlier: Tensor, later: Tensor) -> tuple[Tensor, Tensor]:
        return self.decode_head(earlier, later)

    def infer(self, *pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.compare(*(self.encode(frame)[0] for frame in pixels))

    def inner_maps(self, *pixels: Tensor) -> dict[str, Tensor]:
        change, direction = self.infer(*pixels)
        _, masks = self.features_and_masks(self.data_preprocessor.normalize(pixels[1]))
        maps = {"distance": change, "direction": (direction + 1) / 2}
        return maps | {f"mask {k}": mask[:, 0] for k, mask in enumerate(masks, 1)}
