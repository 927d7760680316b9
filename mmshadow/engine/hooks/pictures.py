"""Pictures of test results, for our `--show-dir` and for the hosts'."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from mmengine.structures import BaseDataElement

from mmshadow.engine.state import unwrap
from mmshadow.io.images import write_image
from mmshadow.io.outputs import Folder, guard
from mmshadow.models.base import PixelModel
from mmshadow.models.samples import shown_result
from mmshadow.processing.geometry import resize, unstack
from mmshadow.visualization.overlays import contact_sheet


def original_images(pixels: torch.Tensor, sample: BaseDataElement) -> list[np.ndarray]:
    """A loader's CxHxW pixels as BGR images of the size that the results are for."""
    images = unstack(pixels.permute(1, 2, 0).numpy())
    return [resize(image, sample.ori_shape[1::-1]) for image in images]


@HOOKS.register_module()
class PictureHook(Hook):
    """With `draw`, writes `overlays/NAME.jpg` for each result, and with `maps` the inner maps.

    The hosts' scripts set the other arguments. mmdet's names the folder in `test_out_dir`, within
    the run's own folder, and mmseg's in the visualizer's `save_dir`.
    """

    folder: Folder

    def __init__(
        self,
        *,
        draw: bool = False,
        maps: bool = False,
        test_out_dir: str | None = None,
        show: bool = False,
        wait_time: float = 0.0,
    ) -> None:
        self.draw, self.maps, self.test_out_dir = draw, maps, test_out_dir
        self.show, self.wait_time, self.held = show, wait_time, ExitStack()

    def before_test(self, runner: Runner) -> None:
        if self.draw:
            named = (runner.cfg.get("visualizer") or {}).get("save_dir", runner.log_dir)
            out = Path(runner.log_dir, self.test_out_dir) if self.test_out_dir else Path(named)
            self.folder = self.held.enter_context(guard(out, together=runner.distributed))

    def after_test_iter(
        self,
        runner: Runner,
        batch_idx: int,
        data_batch: Any = None,
        outputs: Sequence[BaseDataElement] = (),
    ) -> None:
        if not self.draw:
            return
        model, classes = unwrap(runner.model), runner.test_dataloader.dataset.metainfo["classes"]
        for pixels, sample in zip(data_batch["inputs"], outputs, strict=True):
            images = original_images(pixels, sample)
            picture = shown_result(sample, images, classes).draw()
            name = sample.get("name") or Path(sample.img_path).stem
            self._write(f"overlays/{name}.jpg", picture)
            if self.maps and isinstance(model, PixelModel):
                sheet = contact_sheet({"result": picture} | model.inner_maps_of(images))
                self._write(f"maps/{name}.jpg", sheet)
            if self.show:
                runner.visualizer.show(picture[..., ::-1], name, self.wait_time)

    def _write(self, name: str, picture: np.ndarray) -> None:
        with self.folder.writing(name) as partial:
            write_image(partial, picture)

    def after_test(self, runner: Runner) -> None:
        self.held.close()
