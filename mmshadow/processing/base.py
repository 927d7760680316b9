"""What every task's processing has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from mmshadow.errors import InputError
from mmshadow.processing.geometry import to_network

# Takes one NxHxWx3 uint8 BGR batch for each input. Returns float32 batches.
Network = Callable[..., Sequence[np.ndarray]]
Self = TypeVar("Self", bound="Processing")


@dataclass(kw_only=True)
class Processing(ABC):
    """The settings of a task, and the way from images through a network to a result."""

    task: ClassVar[str]
    inputs: ClassVar[tuple[str, ...]]
    outputs: ClassVar[tuple[str, ...]]

    size: Sequence[int] = (256, 256)
    threshold: float = 0.5
    flip: bool = False

    def __post_init__(self) -> None:
        size: Any = self.size
        self.size = (size, size) if isinstance(size, int) else tuple(size)
        if len(self.size) != 2 or not all(1 <= side <= 8192 for side in self.size):
            raise InputError(f"size must be a width and a height from 1 to 8192, not {size}")
        if not 0 <= self.threshold <= 1:
            raise InputError(f"threshold must be from 0 to 1, not {self.threshold}")

    @property
    def thermal(self) -> bool:
        return "thermal" in self.inputs

    def changed(self: Self, **options: Any) -> Self:
        """A copy with the options that are not None."""
        options = {name: value for name, value in options.items() if value is not None}
        if unknown := options.keys() - {field.name for field in fields(self)}:
            raise InputError(f"a {self.task} model has no option {', '.join(sorted(unknown))}")
        return replace(self, **options)

    def prepare(self, image: np.ndarray) -> np.ndarray:
        """One image as a batch for the network."""
        return to_network(image, self.size)[None]

    def run_maps(self, network: Network, *batches: np.ndarray) -> Sequence[np.ndarray]:
        """The network's NxHxW outputs, averaged with those of the mirror image under `flip`."""
        maps = network(*batches)
        if not self.flip:
            return maps
        mirrored = network(*(mirror(batch) for batch in batches))
        return [(one + mirror(other)) / 2 for one, other in zip(maps, mirrored, strict=True)]

    @abstractmethod
    def __call__(self, network: Network, images: Sequence[np.ndarray]) -> Any:
        """The result for one image or one pair, at its own size."""


def mirror(batch: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(batch[:, :, ::-1])
