"""What training and testing share: checking the data, then making the runner."""

import uuid
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.registry import DATASETS, init_default_scope

from mmshadow.datasets.base import FileDataset
from mmshadow.engine import Runner
from mmshadow.errors import refuse_if_any


def build_dataset(cfg: Config, loader: str) -> Any:
    init_default_scope(cfg.get("default_scope", "mmseg"))
    return DATASETS.build(cfg[loader].dataset)


def own_datasets(dataset: Any) -> list[FileDataset]:
    """Our data sets within mmengine's wrappers."""
    if isinstance(dataset, FileDataset):
        return [dataset]
    inner = [dataset.dataset] if hasattr(dataset, "dataset") else getattr(dataset, "datasets", [])
    return [found for part in inner for found in own_datasets(part)]


def refuse_bad_data(cfg: Config, *loaders: str) -> None:
    """Read every file now, so that a run does not stop at a bad one hours later."""
    problems = [
        problem
        for loader in filter(cfg.get, loaders)
        for dataset in own_datasets(build_dataset(cfg, loader))
        for problem in dataset.find_problems()
    ]
    refuse_if_any(list(dict.fromkeys(problems)))


def drop_phases(cfg: Config, *phases: str) -> None:
    for phase in phases:
        extras = ("optim_wrapper", "param_scheduler") if phase == "train" else ()
        for key in (f"{phase}_dataloader", f"{phase}_cfg", f"{phase}_evaluator", *extras):
            cfg[key] = None


def make_runner(cfg: Config, *, work_dir: str | Path | None, launcher: str) -> Runner:
    name = Path(cfg.filename).stem
    cfg.work_dir = str(work_dir or cfg.get("work_dir") or Path("work_dirs", name))
    cfg.launcher = launcher
    # mmengine keeps loggers and visualizers by name for the life of the process.
    unique = f"{name}_{uuid.uuid4().hex[:8]}"
    cfg.experiment_name = unique
    cfg.visualizer = {"type": "Visualizer", **cfg.get("visualizer", {}), "name": unique}
    if not torch.cuda.is_available():
        _share_cores(cfg)
    return Runner.from_cfg(cfg)


def _share_cores(cfg: Config) -> None:
    """On CPUs the network needs the cores, so a process gets one loader worker for eight."""
    for key in ("train_dataloader", "val_dataloader", "test_dataloader"):
        if cfg.get(key) and cfg.get("limit_cpu_workers", False):
            workers = min(cfg[key].get("num_workers", 0), torch.get_num_threads() // 8)
            cfg[key].update(num_workers=workers, persistent_workers=False)
