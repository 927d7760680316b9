"""Training."""

from pathlib import Path

from mmengine.config import Config

from mmshadow.engine import Runner
from mmshadow.engine.precision import exact_fp32
from mmshadow.errors import InputError
from mmshadow.workflows.running import config_mistakes, drop_phases, make_runner, refuse_bad_data


def train(
    cfg: Config,
    *,
    work_dir: str | Path | None = None,
    resume: bool | str = False,
    launcher: str = "none",
) -> Runner:
    """`resume` is a checkpoint, or True for the newest whole one in the work folder."""
    if not cfg.get("train_cfg"):
        raise InputError(f"{cfg.filename}: has no train_cfg, so there is nothing to train")
    cfg.resume = resume or cfg.get("resume", False)
    drop_phases(cfg, "test", *(() if cfg.get("val_dataloader") else ("val",)))
    refuse_bad_data(cfg, "train_dataloader", "val_dataloader")
    runner = make_runner(cfg, work_dir=work_dir, launcher=launcher)
    with config_mistakes(cfg):
        _ = runner.train_loop, runner.val_loop  # Built on first use.
    with exact_fp32(not runner.fast):
        runner.train()
    return runner
