"""The base of the heads that give one channel of logits."""

from collections.abc import Sequence
from typing import Any

from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from torch import Tensor, nn

from mmshadow.models.layers.basic import OutputConv, upsample


class BinaryHead(BaseDecodeHead):
    """Takes the levels in `in_index`, or all of them, finest first."""

    def __init__(
        self,
        *,
        in_channels: Sequence[int],
        in_index: Sequence[int] | None,
        channels: int,
        loss_decode: dict[str, Any] | list[dict[str, Any]],
    ) -> None:
        super().__init__(
            list(in_channels),
            channels,
            in_index=list(in_index or range(len(in_channels))),
            input_transform="multiple_select",
            num_classes=2,
            out_channels=1,
            threshold=0.5,
            dropout_ratio=0,
            loss_decode=loss_decode,
            init_cfg=None,
        )
        self.conv_seg = OutputConv(channels, 1, 1)

    def loss_by_feat(self, seg_logits: Tensor, batch_data_samples: list[Any]) -> dict[str, Tensor]:
        labels = self._stack_batch_gt(batch_data_samples)
        logits = upsample(seg_logits, labels.shape[2:])
        losses = self.loss_decode
        losses = losses if isinstance(losses, nn.ModuleList) else [losses]
        return {loss.loss_name: loss(logits, labels) for loss in losses}
