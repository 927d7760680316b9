"""Which anchors of which cells learn each box."""

from typing import NamedTuple

import torch
from torch import Tensor


class Assignment(NamedTuple):
    """One entry for each positive."""

    box: Tensor
    anchor: Tensor
    row: Tensor
    column: Tensor


def assign(
    boxes: Tensor, anchors: Tensor, *, stride: int, rows: int, columns: int, max_ratio: float = 4.0
) -> Assignment:
    """Match Mx4 corner boxes to a level's Ax2 anchor sizes.

    An anchor fits if neither side is `max_ratio` times off. It then learns the box in the cell of
    the box's centre, and in the nearer neighbour along each axis.
    """
    ratios = (boxes[:, None, 2:] - boxes[:, None, :2]) / anchors
    fits = torch.maximum(ratios, 1 / ratios).amax(dim=2) < max_ratio

    centres = (boxes[:, :2] + boxes[:, 2:]) / (2 * stride)
    own = centres.floor().long()
    lean = torch.sign(centres - own - 0.5).long()
    axes = own.new_tensor([[0, 0], [1, 0], [0, 1]])
    cells = own[:, None] + lean[:, None] * axes  # M x 3 x 2
    distinct = torch.cat([torch.ones_like(lean[:, :1]), lean], dim=1) != 0
    usable = distinct & ((cells >= 0) & (cells < own.new_tensor([columns, rows]))).all(dim=2)

    box, anchor, cell = (fits[:, :, None] & usable[:, None, :]).nonzero(as_tuple=True)
    return Assignment(box, anchor, cells[box, cell, 1], cells[box, cell, 0])
