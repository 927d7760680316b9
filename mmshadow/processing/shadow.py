"""From a photo to a shadow mask."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmshadow.errors import InputError
from mmshadow.processing.base import Network, Processing
from mmshadow.processing.geometry import from_network, size_of, tile_windows
from mmshadow.processing.results import MaskResult


@dataclass(kw_only=True)
class ShadowProcessing(Processing):
    """The image is stretched to `size`. With `tile`, so is each window of that many pixels."""

    task = "shadow"
    inputs = ("image",)
    outputs = ("probability",)

    tile: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tile is not None and self.tile < 32:
            raise InputError(f"tile must be 32 pixels or more, not {self.tile}")

    def __call__(self, network: Network, images: Sequence[np.ndarray]) -> MaskResult:
        (image,) = images
        probability = self._whole(network, image)
        if self.tile is not None and max(size_of(image)) > self.tile:
            # A tile that lies inside one large shadow looks lit, so the whole view keeps a vote.
            probability = (probability + self._tiled(network, image, self.tile)) / 2
        return MaskResult(images=images, mask=probability > self.threshold, probability=probability)

    def _whole(self, network: Network, image: np.ndarray) -> np.ndarray:
        (probability,) = self.run_maps(network, self.prepare(image))
        return from_network(probability[0], self.size, size_of(image))

    def _tiled(self, network: Network, image: np.ndarray, side: int) -> np.ndarray:
        total = np.zeros(image.shape[:2], np.float32)
        weights = np.zeros_like(total)
        windows = tile_windows(size_of(image), side)
        # Tiles fade out towards their edges, which leaves no seams.
        fades = (np.bartlett(length + 2)[1:-1] for length in total[windows[0]].shape)
        fade = np.outer(*fades).astype(np.float32)
        for window in windows:
            total[window] += fade * self._whole(network, image[window])
            weights[window] += fade
        return total / weights
