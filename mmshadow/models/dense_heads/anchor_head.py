"""YOLOv5's head and loss, written from the method's description."""

import math
from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.dist import get_world_size
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional as F

from mmshadow.models.dense_heads.assigner import assign
from mmshadow.models.layers.basic import OutputConv
from mmshadow.models.losses.boxes import complete_iou_loss, paired_iou
from mmshadow.models.losses.masks import mean_over

REFERENCE_AREA = 640 * 640


def _decode(raw: Tensor, cells: Tensor, anchors: Tensor, stride: int) -> Tensor:
    """A centre reaches half a cell past its own, and a side four times the anchor's."""
    doubled = 2 * raw[..., :4].sigmoid()
    centres = (cells + doubled[..., :2] - 0.5) * stride
    # A side that rounds to zero would give CIoU's aspect term a NaN gradient.
    halves = (doubled[..., 2:].square() * anchors / 2).clamp(min=0.05)
    return torch.cat([centres - halves, centres + halves], dim=-1)


def _cells(raw: Tensor) -> Tensor:
    """Rows x columns x 1 x 2: each cell's column and row."""
    rows, columns = (torch.arange(count, device=raw.device) for count in raw.shape[1:3])
    return torch.stack(torch.meshgrid(rows, columns, indexing="ij")[::-1], dim=2)[
        :, :, None
    ].float()


def _gathered(parts: Sequence[InstanceData]) -> tuple[Tensor, Tensor, Tensor]:
    """A batch's boxes, their labels, and the index of each one's image."""
    boxes, labels = (torch.cat([part[key] for part in parts]) for key in ("bboxes", "labels"))
    return boxes, labels, torch.cat([torch.full_like(x.labels, i) for i, x in enumerate(parts)])


@MODELS.register_module()
class AnchorYOLOHead(BaseModule):
    """For each anchor of each cell: a box, an objectness and a score for each class.

    Args:
        anchors: For each level, the anchors' widths and heights in pixels.
        level_weights: How much each level's objectness counts.
        score_lone_class: With one class, objectness says it all. This keeps a class score even
            so, which a model needs to start from one that told this class from others.
    """

    anchors: Tensor

    def __init__(
        self,
        *,
        num_classes: int,
        in_channels: Sequence[int],
        anchors: Sequence[Sequence[Sequence[float]]],
        strides: Sequence[int] = (8, 16, 32),
        level_weights: Sequence[float] = (4.0, 1.0, 0.4),
        box_weight: float = 0.05,
        object_weight: float = 1.0,
        class_weight: float = 0.02,
        score_lone_class: bool = False,
    ) -> None:
        super().__init__()
        self.num_classes, self.strides, self.level_weights = num_classes, strides, level_weights
        self.weights = dict(loss_box=box_weight, loss_object=object_weight, loss_class=class_weight)
        self.register_buffer("anchors", torch.tensor(anchors, dtype=torch.float32))
        self.values = 5 + (num_classes if num_classes > 1 or score_lone_class else 0)
        outputs = self.anchors.shape[1] * self.values
        self.convs = nn.ModuleList(OutputConv(width, outputs, 1) for width in in_channels)
        for conv, stride in zip(self.convs, strides, strict=True):
            conv.get_parameter("weight").data.mul_(0.1)
            # Start by expecting a handful of objects in an image.
            biases = conv.get_parameter("bias").data.view(-1, self.values)
            biases[:, 4] = math.log(8 * stride**2 / REFERENCE_AREA)

    def with_classes(self, own: Tensor, trained: Tensor, known: Sequence[int | None]) -> Tensor:
        """An output layer's weight or bias with another head's boxes and the classes they share.

        `known` gives each of our classes' index in that head.
        """
        anchors = self.anchors.shape[1]
        if trained.shape[1:] != own.shape[1:] or len(trained) % anchors:
            return trained
        ours, theirs = (x.unflatten(0, (anchors, -1)).clone() for x in (own, trained))
        ours[:, :5] = theirs[:, :5]
        for value, index in zip(range(5, self.values), known, strict=False):
            if index is not None and theirs.shape[1] > 5:
                ours[:, value] = theirs[:, 5 + index]
        return ours.flatten(0, 1)

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        """For each level, N x rows x columns x anchors x values."""
        outputs = (conv(x).permute(0, 2, 3, 1) for conv, x in zip(self.convs, levels, strict=True))
        return [x.reshape(*x.shape[:3], -1, self.values) for x in outputs]

    def decode(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """NxKx4 corner boxes in the input's pixels, and NxKxC scores."""
        boxes, scores = [], []
        for level, raw in enumerate(self(levels)):
            boxes.append(
                _decode(raw, _cells(raw), self.anchors[level], self.strides[level]).flatten(1, 3)
            )
            chances = raw[..., 4:].sigmoid().flatten(1, 3)
            scores.append(chances[..., :1] * chances[..., 1:] if self.values > 5 else chances)
        return torch.cat(boxes, dim=1), torch.cat(scores, dim=1)

    def loss(self, levels: Sequence[Tensor], samples: Sequence[DetDataSample]) -> dict[str, Tensor]:
        truths = [sample.gt_instances for sample in samples]
        none = truths[0][:0]
        regions, _, owners = _gathered([x.get("ignored_instances") or none for x in samples])
        objects = _gathered(truths)
        by_level = [
            self._level_loss(level, raw, *objects, self._ignored(raw, level, regions, owners))
            for level, raw in enumerate(self(levels))
        ]
        # The method sums over the whole batch, and DDP averages over the processes.
        batch_size = len(samples) * get_world_size()
        return {
            name: weight * batch_size * sum(terms)
            for (name, weight), terms in zip(
                self.weights.items(), zip(*by_level, strict=True), strict=True
            )
        }

    def _level_loss(
        self,
        level: int,
        raw: Tensor,
        boxes: Tensor,
        labels: Tensor,
        images: Tensor,
        ignored: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        anchors, stride = self.anchors[level], self.strides[level]
        rows, columns = raw.shape[1:3]
        box, anchor, row, column, taken = assign(
            boxes, anchors, stride=stride, rows=rows, columns=columns
        )
        slots = ((images[box] * rows + row) * columns + column) * len(anchors) + anchor
        picked = raw.reshape(-1, self.values)[slots]
        found = _decode(picked, torch.stack([column, row], dim=1), anchors[anchor], stride)
        box_errors = complete_iou_loss(found, boxes[box])
        classes = labels[box, None] == torch.arange(self.values - 5, device=raw.device)
        class_errors = F.binary_cross_entropy_with_logits(
            picked[:, 5:], classes.float(), reduction="none"
        )

        # Objectness learns how good the box is. Where two boxes share a slot, the better counts.
        logits = raw[..., 4].flatten()
        quality = (1 - box_errors.detach()).clamp(min=0) * taken
        target, positive = (
            torch.zeros_like(logits).scatter_reduce(0, slots, values, "amax")
            for values in (quality, taken.float())
        )
        counted = ~ignored.flatten() | (positive > 0)
        object_errors = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
        area = rows * columns * stride**2 / REFERENCE_AREA
        return (
            mean_over(box_errors, taken),
            self.level_weights[level] * area * (object_errors * counted).mean(),
            mean_over(class_errors, taken[:, None].expand_as(class_errors)),
        )

    @torch.no_grad()
    def _ignored(self, raw: Tensor, level: int, regions: Tensor, images: Tensor) -> Tensor:
        """Anchors whose cell centre is in a region of their image, or whose box matches one."""
        cells, stride = _cells(raw), self.strides[level]
        centres, regions = (cells + 0.5) * stride, regions.view(-1, 1, 1, 1, 4)
        inside = ((centres >= regions[..., :2]) & (centres <= regions[..., 2:])).all(dim=4)
        found = _decode(raw[images, ..., :4], cells, self.anchors[level], stride)
        hits = (inside | (paired_iou(found, regions) >= 0.5)).to(raw.dtype)
        return torch.zeros_like(raw[..., 0]).index_add_(0, images, hits) > 0
