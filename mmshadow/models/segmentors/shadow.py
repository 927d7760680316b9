"""Any mmseg backbone, neck and head as a shadow detector."""

from typing import Any

from mmseg.models import EncoderDecoder
from mmseg.registry import MODELS
from torch import Tensor

from mmshadow.models.base import PixelModel
from mmshadow.models.layers.basic import upsample
from mmshadow.processing.shadow import ShadowProcessing


@MODELS.register_module()
class ShadowSegmentor(PixelModel, EncoderDecoder):
    """The head gives one channel of shadow logits, or two with shadow second."""

    processing_type = ShadowProcessing

    def __init__(
        self,
        *,
        backbone: dict[str, Any],
        decode_head: dict[str, Any],
        neck: dict[str, Any] | None = None,
        auxiliary_head: dict[str, Any] | None = None,
        data_preprocessor: dict[str, Any] | None = None,
        test_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(
            backbone,
            decode_head,
            neck,
            auxiliary_head,
            data_preprocessor=data_preprocessor or dict(type="PairNormalizer"),
        )
        self.set_up_processing(test_cfg)
        self.sign_only = False

    def allow_mask_shortcut(self) -> bool:
        settings = self.processing
        # Averages over mirrors or tiles need true probabilities, and so does any other threshold.
        by_sign = settings.threshold == 0.5 and not settings.flip and settings.tile is None
        self.sign_only = by_sign and hasattr(self.decode_head, "forward_sign")
        return self.sign_only

    def infer(self, *pixels: Tensor) -> tuple[Tensor]:
        image = self.data_preprocessor.normalize(*pixels)
        head = self.decode_head
        decode = head.forward_sign if self.sign_only else head
        logits = decode(self.extract_feat(image)).float()
        if head.out_channels == 2:
            logits = logits[:, 1:] - logits[:, :1]
        return (upsample(logits, image.shape[2:])[:, 0].sigmoid(),)

    def inner_maps(self, *pixels: Tensor) -> dict[str, Tensor]:
        if not hasattr(self.decode_head, "inner_maps"):
            return {"probability": self.infer(*pixels)[0]}
        levels = self.extract_feat(self.data_preprocessor.normalize(*pixels))
        return self.decode_head.inner_maps(levels)
