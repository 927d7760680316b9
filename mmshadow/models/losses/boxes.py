"""Complete IoU (Zheng et al., AAAI 2020)."""

import math

import torch
from torch import Tensor

EPSILON = 1e-7


def paired_iou(found: Tensor, true: Tensor) -> Tensor:
    """Of corner boxes in the last dimension. The other dimensions broadcast."""
    ends = torch.minimum(found[..., 2:], true[..., 2:])
    common = (ends - torch.maximum(found[..., :2], true[..., :2])).clamp(min=0)
    sides = common, *(x[..., 2:] - x[..., :2] for x in (found, true))
    # `prod` reads its input on the host as it looks for zeros in the backward pass.
    shared, area, true_area = (x[..., 0] * x[..., 1] for x in sides)
    return shared / (area + true_area - shared + EPSILON)


def complete_iou_loss(found: Tensor, true: Tensor) -> Tensor:
    """For each row of two Mx4 corner boxes. torchvision's would make the host wait for a GPU."""
    (starts, true_starts), (ends, true_ends) = (
        (found[:, :2], true[:, :2]),
        (found[:, 2:], true[:, 2:]),
    )
    sides, true_sides = ends - starts, true_ends - true_starts
    miss = 1 - paired_iou(found, true)

    hull = torch.maximum(ends, true_ends) - torch.minimum(starts, true_starts)
    offset = (starts + ends - true_starts - true_ends) / 2
    distance = offset.square().sum(dim=1) / (hull.square().sum(dim=1) + EPSILON)

    angle, true_angle = ((x[:, 0] / x[:, 1]).atan() for x in (sides, true_sides))
    aspect = (2 / math.pi * (true_angle - angle)).square()
    return miss + distance + aspect * (aspect / (miss + aspect + EPSILON)).detach()
