"""A one-stage detector on visible-thermal pairs."""

from collections.abc import Mapping
from typing import Any

import torch
from mmdet.models import BaseDetector
from mmdet.registry import MODELS
from torch import Tensor

from mmshadow.errors import InputError
from mmshadow.models.base import PixelModel
from mmshadow.processing.detection import DetectionProcessing


@MODELS.register_module()
class RGBTDetector(PixelModel, BaseDetector):
    """The backbone takes six channels. `test_cfg.classes` names the head's classes."""

    processing_type = DetectionProcessing

    def __init__(
        self,
        *,
        backbone: dict[str, Any],
        neck: dict[str, Any],
        bbox_head: dict[str, Any],
        data_preprocessor: dict[str, Any] | None = None,
        test_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(data_preprocessor or dict(type="PairNormalizer"))
        self.set_up_processing(test_cfg)
        self.backbone, self.neck = MODELS.build(backbone), MODELS.build(neck)
        classes = self.processing.classes
        self.bbox_head = MODELS.build({"num_classes": len(classes), **bbox_head})
        if self.bbox_head.num_classes != len(classes):
            raise InputError(f"bbox_head.num_classes does not match test_cfg.classes={classes}")

    def extract_feat(self, batch_inputs: Tensor) -> tuple[Tensor, ...]:
        return self.neck(self.backbone(batch_inputs))

    def _forward(self, batch_inputs: Tensor, batch_data_samples: Any = None) -> list[Tensor]:
        return self.bbox_head(self.extract_feat(batch_inputs))

    def loss(self, batch_inputs: Tensor, batch_data_samples: list[Any]) -> dict[str, Tensor]:
        return self.bbox_head.loss(self.extract_feat(batch_inputs), batch_data_samples)

    def infer(self, *pixels: Tensor) -> tuple[Tensor, Tensor]:
        pair = torch.cat([self.data_preprocessor.normalize(image) for image in pixels], dim=1)
        return self.bbox_head.decode(self.extract_feat(pair))

    def adapt_weights(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Give a single-stream checkpoint's backbone, such as YOLOX's, to each stream."""
        streams = getattr(self.backbone, "streams", {})
        if not streams or any(name.startswith("backbone.streams.") for name in weights):
            return dict(weights)
        return {
            name.replace("backbone.", f"backbone.streams.{stream}.", 1): tensor
            for name, tensor in weights.items()
            for stream in streams
        }
