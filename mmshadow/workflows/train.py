"""Training."""

from pathlib import Path

from mmengine.config import Config

from mmshadow.engine import Runner
from mmshadow.errors import InputError
from mmshadow.workflows.running import drop_phases, make_runner, refuse_bad_data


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
    drop_phases(cfg, "test")
    refuse_bad_data(cfg, "train_dataloader", "val_dataloader")
    runner = make_runner(cfg, work_dir=work_dir, launcher=launcher)
    runner.train()
    return runner
