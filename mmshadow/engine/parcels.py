"""Batches that cross from a loader's worker as one tensor.

torch hands over each tensor through a socket of its own. For 32 samples with boxes that keeps the
training process busy for 30 ms, and one parcel for 9.
"""

import io
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Parcel(NamedTuple):
    content: Tensor


def collate_and_pack(collate: Callable[[list[Any]], Any], samples: list[Any]) -> Parcel:
    torch.save(collate(samples), stream := io.BytesIO())
    return Parcel(torch.frombuffer(stream.getbuffer(), dtype=torch.uint8))


def unpack(batch: Any) -> Any:
    if not isinstance(batch, Parcel):
        return batch
    return torch.load(io.BytesIO(batch.content.numpy().data), weights_only=False)
