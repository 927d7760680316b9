"""What training and testing share: checking the data, then making the runner."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import is_distributed
from mmengine.registry import DATASETS, init_default_scope

from mmshadow.datasets.base import FileDataset
from mmshadow.engine import Runner
from mmshadow.errors import InputError, refuse_if_any


@contextmanager
def config_mistakes(cfg: Config) -> Iterator[None]:
    """Building from a config fails in these ways when a name or a key in it is wrong."""
    try:
        yield
    except InputError:
        raise
    except (TypeError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{cfg.filename}: {str(error).strip().splitlines()[0]}") from error


def build_dataset(cfg: Config, loader: str) -> Any:
    init_default_scope(cfg.get("default_scope", "mmseg"))
    with config_mistakes(cfg):
        return DATASETS.build(cfg[loader].dataset)


def own_datasets(dataset: Any) -> list[FileDataset]:
    """Our data sets within mmengine's wrappers."""
    if isinstance(dataset, FileDataset):
        return [dataset]
    inner = [dataset.dataset] if hasattr(dataset, "dataset") else getattr(dataset, "datasets", [])
    return [found for part in inner for found in own_datasets(part)]


def refuse_mismatches(cfg: Config, datasets: list[FileDataset]) -> None:
    """Settings that are each valid, and wrong together."""
    classes = (cfg.model.get("test_cfg") or {}).get("classes")
    for dataset in datasets:
        if classes is not None and list(dataset.metainfo["classes"]) != list(classes):
            raise InputError(
                f"{cfg.filename}: the data has the classes {list(dataset.metainfo['classes'])} "
                f"but model.test_cfg.classes is {classes}; make them the same, in the same order"
            )
    cuts = {split: {d.cut for d in datasets if d.split == split} for split in ("train", "val")}
    if cuts["train"] and not cuts["val"] <= cuts["train"]:
        raise InputError(
            f"{cfg.filename}: split='val' needs the files, val_fraction and split_seed of "
            "split='train'; for a validation set of its own, set split=None on both"
        )


def refuse_bad_data(cfg: Config, *loaders: str) -> None:
    """Read every file now, so that a run does not stop at a bad one hours later."""
    built = [build_dataset(cfg, loader) for loader in loaders if cfg.get(loader)]
    datasets = [dataset for whole in built for dataset in own_datasets(whole)]
    refuse_mismatches(cfg, datasets)
    refuse_if_any(list(dict.fromkeys(p for dataset in datasets for p in dataset.find_problems())))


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
    with config_mistakes(cfg):
        return Runner.from_cfg(cfg)


def leave_together() -> None:
    """End a distributed run. gloo can abort a process that exits straight after using it."""
    if is_distributed():
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()


def _share_cores(cfg: Config) -> None:
    """On CPUs the network needs the cores, so a process gets one loader worker for eight."""
    for key in ("train_dataloader", "val_dataloader", "test_dataloader"):
        if cfg.get(key) and cfg.get("limit_cpu_workers", False):
            workers = min(cfg[key].get("num_workers", 0), torch.get_num_threads() // 8)
            cfg[key].update(num_workers=workers, persistent_workers=False)
