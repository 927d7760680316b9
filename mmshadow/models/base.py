"""What makes a model usable by the predictor, the exporter and the tests."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from mmengine.structures import InstanceData, PixelData
from torch import Tensor

from mmshadow.processing import BoxResult, Processing
from mmshadow.processing.geometry import unstack

# Curves need the boxes that a user would not want to see.
SCORING_THRESHOLD = 0.001


def attach_result(sample: Any, result: Any) -> Any:
    """Give a data sample its `result`, and the host library's own fields for it."""
    sample.result = result
    if isinstance(result, BoxResult):
        sample.pred_instances = InstanceData(
            bboxes=torch.from_numpy(result.boxes),
            scores=torch.from_numpy(result.scores),
            labels=torch.from_numpy(result.labels),
        )
    else:
        sample.pred_sem_seg = PixelData(data=torch.from_numpy(result.mask)[None].long())
    return sample


class PixelModel:
    """Mixin for a model whose `infer` goes from raw pixels to decoded outputs.

    Validation and testing send whole images through `processing`, as prediction does. `test_cfg`
    holds its settings. A mask model without a `threshold` there takes one from validation.
    """

    processing_type: ClassVar[type[Processing]]
    data_preprocessor: Any

    def set_up_processing(self, test_cfg: Mapping[str, Any] | None) -> None:
        settings = dict(test_cfg or {})
        self.processing: Any = self.processing_type().changed(**settings)
        self.tunes_threshold = settings.get("threshold") is None

    def infer(self, *pixels: Tensor) -> tuple[Tensor, ...]:
        """NxHxWx3 uint8 BGR batches to the fp32 `processing.outputs`. This is what is exported."""
        raise NotImplementedError

    def inner_maps(self, *pixels: Tensor) -> dict[str, Tensor]:
        """Named NxHxW maps from 0 to 1 that show how the model came to its result."""
        return {}

    def allow_mask_shortcut(self) -> bool:
        """Let `infer` give any output with the same mask. Returns whether it now does."""
        return False

    def to_tensors(self, *batches: np.ndarray) -> list[Tensor]:
        return [torch.from_numpy(batch).to(self.data_preprocessor.device) for batch in batches]

    @torch.no_grad()
    def run(self, *batches: np.ndarray) -> list[np.ndarray]:
        return [output.cpu().numpy() for output in self.infer(*self.to_tensors(*batches))]

    @torch.no_grad()
    def explain(self, images: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        maps = self.inner_maps(*self.to_tensors(*map(self.processing.prepare, images)))
        return {name: values[0].float().cpu().numpy() for name, values in maps.items()}

    def predict(self, inputs: Sequence[Tensor], data_samples: Sequence[Any]) -> Sequence[Any]:
        """Raw CxHxW pixels to samples that hold `result` and the host library's own fields."""
        processing = self.processing
        if "boxes" in processing.outputs:
            processing = processing.changed(threshold=SCORING_THRESHOLD)
        for pixels, sample in zip(inputs, data_samples, strict=True):
            images = unstack(pixels.permute(1, 2, 0).cpu().numpy())
            attach_result(sample, processing(self.run, images))
        return data_samples

    def test_step(self, data: dict[str, Any]) -> Sequence[Any]:
        return self.predict(data["inputs"], data["data_samples"])

    val_step = test_step

    def draw(self, result: Any) -> np.ndarray:
        """A result of `predict`, showing what prediction would."""
        if isinstance(result, BoxResult):
            return result.draw(self.processing.threshold)
        return result.draw()
