"""Scoring a model on its config's test sets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import is_main_process

from mmshadow import zoo
from mmshadow.engine.checkpoints import OUTSIDE_KEYS
from mmshadow.engine.hooks import PictureHook
from mmshadow.engine.loops import unwrap
from mmshadow.engine.precision import exact_fp32
from mmshadow.errors import InputError
from mmshadow.nested import nested_dicts
from mmshadow.workflows.report import write_outputs
from mmshadow.workflows.running import drop_phases, make_runner, refuse_bad_data


def test(
    cfg: Config,
    checkpoint: str | Path | None,
    *,
    work_dir: str | Path | None = None,
    out: Path | None = None,
    show_dir: Path | None = None,
    show_maps: bool = False,
    processing: Mapping[str, Any] | None = None,
    launcher: str = "none",
) -> dict[str, float]:
    """Score in fp32. `processing` overrides settings such as `size`, `tile` and `flip`."""
    if show_maps and show_dir is None:
        raise InputError("--show-maps needs --show-dir")
    if not cfg.get("test_dataloader"):
        raise InputError(f"{cfg.filename}: has no test_dataloader, so there is nothing to test on")
    drop_phases(cfg, "train", "val")
    refuse_bad_data(cfg, "test_dataloader")
    cfg.load_from, cfg.resume = None, False
    # A checkpoint's weights are the averaged ones already.
    cfg.custom_hooks = [hook for hook in cfg.get("custom_hooks") or () if hook["type"] != "EMAHook"]
    for part in nested_dicts(cfg.model):
        for key in OUTSIDE_KEYS & part.keys():
            del part[key]  # The checkpoint has every weight, so nothing needs a download.
    runner = make_runner(cfg, work_dir=work_dir, launcher=launcher)
    model = unwrap(runner.model)
    if checkpoint is not None:
        runner.load_checkpoint(str(zoo.resolve(checkpoint)))
    elif model.state_dict():
        raise InputError(f"{cfg.filename}: this model has weights, so it needs a CHECKPOINT")

    settings = {key: value for key, value in (processing or {}).items() if value is not None}
    if hasattr(model, "processing"):
        model.processing = model.processing.changed(**settings)
    elif settings or show_dir:
        raise InputError("Pictures, --tta, --size and --tile need model.type='ShadowSegmentor'")
    if show_dir is not None:
        runner.register_hook(PictureHook(folder=str(show_dir), maps=show_maps))
    with exact_fp32():
        metrics = runner.test()
    if out is not None and is_main_process():
        write_outputs(runner, metrics, out)
    return metrics
