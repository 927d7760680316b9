"""Random draws that depend on a sample's place in the run, not on what ran before it."""

import functools
import itertools
import random
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from mmengine.dist import get_rank
from torch.utils.data import DataLoader, Dataset

from mmshadow.engine.parcels import collate_and_pack, unpack


def derive_seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


class SeededDataset(Dataset):
    """Indexed by (index, seed)."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def __getitem__(self, draw: tuple[int, int]) -> Any:
        index, seed = draw
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        return self.dataset[index]


def seeded_batches(loader: DataLoader, batches: Iterable[list[tuple[int, int]]]) -> Iterator[Any]:
    """What a loader like `loader` gives for batches of (index, seed)."""
    collate, pinned = loader.collate_fn, loader.pin_memory and torch.cuda.is_available()
    # Unpacking would undo the pinning.
    if loader.num_workers and not pinned:
        collate = functools.partial(collate_and_pack, collate)
    seeded = DataLoader(
        SeededDataset(loader.dataset),
        batch_sampler=batches,
        num_workers=loader.num_workers,
        collate_fn=collate,
        pin_memory=pinned,
        prefetch_factor=loader.prefetch_factor,
        multiprocessing_context=loader.multiprocessing_context,
    )
    return map(unpack, seeded)


def sampler_of(loader: DataLoader) -> Any:
    """A loader that was given a batch sampler has only a stand-in as its own."""
    return getattr(loader.batch_sampler, "sampler", loader.sampler)


def training_batches(loader: DataLoader, seed: int, start: int) -> Iterator[list[tuple[int, int]]]:
    """Endless batches from step `start`. Earlier steps are skipped without reading an image."""
    batches = loader.batch_sampler
    assert batches is not None

    def epochs() -> Iterator[list[int]]:
        for epoch in itertools.count():
            if hasattr(sampler := sampler_of(loader), "set_epoch"):
                sampler.set_epoch(epoch)
            yield from batches

    for step, batch in itertools.islice(enumerate(epochs()), start, None):
        yield [(index, derive_seed(seed, get_rank(), step, i)) for i, index in enumerate(batch)]
