"""What makes a model usable by the hosts, the predictor and the exporter."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from mmengine.model import BaseModel
from mmengine.structures import BaseDataElement
from torch import Tensor

from mmshadow.errors import InputError
from mmshadow.io.description import KEY, Description
from mmshadow.models.normalizer import PairNormalizer, seen_as
from mmshadow.models.samples import attach_result, new_sample
from mmshadow.nested import self_contained
from mmshadow.processing import Processing
from mmshadow.processing.batching import batches_of_one_size
from mmshadow.processing.geometry import Size, padded_size

# The key under which torch keeps `get_extra_state` in a state dict.
DESCRIPTION_ENTRY = "_extra_state"
# Curves need the boxes that a user would not want to see.
SCORING_THRESHOLD = 0.001
VIEWS_AT_ONCE = 16


def text_to_tensor(text: str) -> Tensor:
    return torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)


def tensor_to_text(tensor: Tensor) -> str:
    return tensor.cpu().numpy().tobytes().decode().rstrip()


class PixelModel(BaseModel):
    """`loss`, `predict` and `tensor` take what the data preprocessor made, as in any host model.

    `infer` takes raw pixels, for deployment, and shares `decode` with `predict`. `test_cfg` holds
    the settings of `processing`. A mask model without a `threshold` there takes one from
    validation. The state dict carries the description, threshold included, whoever saves it.
    """

    processing_type: ClassVar[type[Processing]]
    data_preprocessor: PairNormalizer
    arguments: dict[str, Any]

    def __new__(cls, **arguments: Any) -> "PixelModel":
        # Here and not in __init__, so that a subclass is described by its own arguments.
        model = super().__new__(cls)
        vars(model).update(arguments=self_contained(arguments), name=cls.__name__)
        return model

    def set_up_processing(self, test_cfg: Mapping[str, Any] | None) -> None:
        if not isinstance(self.data_preprocessor, PairNormalizer):
            raise InputError(
                f"{type(self).__name__} needs "
                "data_preprocessor=dict(_delete_=True, type='PairNormalizer')"
            )
        # mmseg's model configs all say mode="whole".
        settings = dict(item for item in (test_cfg or {}).items() if item != ("mode", "whole"))
        self.processing = self.processing_type().changed(**settings)
        self.tunes_threshold = settings.get("threshold") is None

    @property
    def processing(self) -> Processing:
        assert self.data_preprocessor.processing is not None
        return self.data_preprocessor.processing

    @processing.setter
    def processing(self, processing: Processing) -> None:
        self.data_preprocessor.processing = processing

    @property
    def description(self) -> Description:
        return Description(
            name=self.name,
            task=self.processing.task,
            model=dict(type=type(self).__name__, **self.arguments),
            processing=asdict(self.processing),
        )

    def get_extra_state(self) -> Tensor:
        # mmengine copies state dicts entry by entry, so this must be a tensor of a steady length.
        room = len(json.dumps(self.arguments)) * 2 + 2048
        return text_to_tensor(self.description.to_json().ljust(room))

    def set_extra_state(self, state: Tensor) -> None:
        saved = Description.from_metadata({KEY: tensor_to_text(state)}, Path("the checkpoint"))
        if self.tunes_threshold and saved.task == self.processing.task:
            self.processing.threshold = saved.processing["threshold"]

    def adapt_weights(
        self, weights: Mapping[str, Tensor], source: Description | None
    ) -> dict[str, Tensor]:
        """Another model's weights under this one's names and shapes, for fine-tuning."""
        return dict(weights)

    def decode(self, inputs: Tensor) -> tuple[Tensor, ...]:
        """Normalised NxCxHxW inputs to the fp32 `processing.outputs`."""
        raise NotImplementedError

    def infer(self, *pixels: Tensor) -> tuple[Tensor, ...]:
        """`decode` from one NxHxWx3 uint8 BGR batch for each input. This is what is exported."""
        return self.decode(self.data_preprocessor.join(pixels))

    def inner_maps(self, *pixels: Tensor) -> dict[str, Tensor]:
        """Named NxHxW maps from 0 to 1 that show how the model came to its result."""
        return {}

    @torch.no_grad()
    def inner_maps_of(self, images: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """`inner_maps` for one BGR image of any size for each input."""
        batches = (torch.from_numpy(self.processing.prepare(image)) for image in images)
        maps = self.inner_maps(*(batch.to(self.data_preprocessor.device) for batch in batches))
        return {name: values[0].float().cpu().numpy() for name, values in maps.items()}

    def allow_mask_shortcut(self) -> bool:
        """Let `decode` give any output with the same mask. Returns whether it now does."""
        return False

    def predict(
        self, inputs: Tensor, data_samples: Sequence[BaseDataElement] | None = None
    ) -> list[BaseDataElement]:
        """Gives each sample the host's fields, at its original size."""
        samples = list(data_samples or (new_sample(self.processing) for _ in inputs))
        for sample in samples:
            if "view_sizes" not in sample:  # Cropped for training, or prepared by other means.
                size = sample.get("img_shape", inputs.shape[2:])[1::-1]
                sample.set_metainfo(dict(seen_size=tuple(size), as_seen=True))
        sizes = [s.get("view_sizes") or [padded_size(s.seen_size)] for s in samples]
        outputs = iter(self._decode_views(inputs, [size for own in sizes for size in own]))
        for sample, own in zip(samples, sizes, strict=True):
            processing = seen_as(self.processing, sample)
            if "view_sizes" not in sample:
                processing = processing.changed(flip=False, tile=0)
            if "boxes" in processing.outputs:
                processing = processing.changed(threshold=SCORING_THRESHOLD)
            target = tuple(sample.get("ori_shape", sample.seen_size[::-1])[1::-1])
            result = processing.merge([next(outputs) for _ in own], sample.seen_size, target=target)
            attach_result(sample, result, self.processing.threshold)
        return samples

    def _decode_views(self, inputs: Tensor, sizes: Sequence[Size]) -> list[tuple[np.ndarray, ...]]:
        """Each view runs at its own size, since a batch's padding would change its result."""
        outputs: dict[int, tuple[np.ndarray, ...]] = {}
        for (width, height), rows in batches_of_one_size(sizes, lambda _: VIEWS_AT_ONCE):
            batch = inputs if len(rows) == len(inputs) else inputs[rows]
            arrays = (x.detach().cpu().numpy() for x in self.decode(batch[..., :height, :width]))
            outputs.update(zip(rows, zip(*arrays, strict=True), strict=True))
        return [outputs[row] for row in range(len(sizes))]
