"""Training."""

from pathlib import Path

from mmengine.config import Config

from mmshadow import zoo
from mmshadow.engine import Runner
from mmshadow.engine.checkpoints import read_checkpoint, self_contained
from mmshadow.engine.precision import exact_fp32
from mmshadow.errors import InputError
from mmshadow.io.description import Description
from mmshadow.workflows.running import config_mistakes, drop_phases, make_runner, refuse_bad_data


def _start_from_starter(cfg: Config) -> None:
    """Its own backbone needs no download of the ImageNet weights that it would replace."""
    path = zoo.starters()[cfg.load_from]
    starter = Description.from_metadata(read_checkpoint(path)["meta"], path)
    backbone = self_contained(cfg.model.get("backbone"))
    if backbone == starter.model["backbone"]:
        cfg.model.backbone = backbone
    cfg.load_from = str(path)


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
    if cfg.get("load_from") in zoo.starters():
        _start_from_starter(cfg)
    drop_phases(cfg, *(phase for phase in ("val", "test") if not cfg.get(f"{phase}_dataloader")))
    refuse_bad_data(cfg, "train_dataloader", "val_dataloader")
    runner = make_runner(cfg, work_dir=work_dir, launcher=launcher)
    with config_mistakes(cfg):
        _ = runner.train_loop, runner.val_loop  # Built on first use.
    with exact_fp32(not runner.fast):
        runner.train()
    return runner
