"""Checking a config's data without training."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mmengine.config import Config

from mmshadow.datasets.base import FileDataset
from mmshadow.engine.seeding import SeededDataset
from mmshadow.errors import InputError
from mmshadow.io.files import try_each
from mmshadow.io.images import write_image
from mmshadow.io.labels import CHANGED
from mmshadow.io.masks import IGNORE
from mmshadow.processing.geometry import resize, resize_labels, unstack
from mmshadow.visualization.overlays import contact_sheet, draw_truth
from mmshadow.workflows.running import build_dataset, own_datasets, refuse_mismatches

SHEET_SAMPLES = 16
THUMBNAIL = (32, 32)


class Facts(NamedTuple):
    path: str
    digest: bytes
    balance: Counter[str]
    inverted: bool


@dataclass
class Findings:
    summaries: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    sheet: Path | None = None


def _inspect(dataset: FileDataset, index: int) -> Facts:
    sample, classes = dataset.read(index), dataset.metainfo["classes"]
    balance: Counter[str] = Counter()
    inverted = False
    if "gt_bboxes" in sample:
        labels = zip(sample["gt_bboxes_labels"], sample["gt_ignore_flags"], strict=True)
        balance.update("ignore" if ignored else classes[label] for label, ignored in labels)
    elif not sample.get("objects_known"):
        mask = sample["gt_seg_map"]
        balance.update(
            {name: np.count_nonzero(mask == label) for label, name in enumerate(classes)}
        )
        small, grey = (
            resize_labels(mask, THUMBNAIL),
            resize(sample["img"][..., 1].copy(), THUMBNAIL),
        )
        if classes[1] != "shadow":
            inverted = (small == 1).mean() > 0.8
        elif min((small == 0).sum(), (small == 1).sum()) >= 10:
            inverted = grey[small == 1].mean() > 1.2 * grey[small == 0].mean()
    return Facts(sample["img_path"], hashlib.sha256(sample["img"]).digest(), balance, inverted)


def _summary(phase: str, facts: list[Facts]) -> str:
    balance = sum((item.balance for item in facts), Counter[str]())
    shares = (f"{name} {count} ({count / balance.total():.1%})" for name, count in balance.items())
    return (
        f"{phase}: {len(facts)} samples; {', '.join(shares) or 'labels come from pasted objects'}"
    )


def _write_sheet(dataset: Any, path: Path) -> None:
    pictures = {}
    for number, index in enumerate(np.linspace(0, len(dataset) - 1, SHEET_SAMPLES).astype(int)):
        packed = SeededDataset(dataset)[int(index), number]
        images = unstack(packed["inputs"].permute(1, 2, 0).numpy())
        sample, mask, boxes = packed["data_samples"], None, None
        if "gt_sem_seg" in sample:
            labels = sample.gt_sem_seg.data[0].byte().numpy()
            mask = np.where(labels == IGNORE, 0, labels & CHANGED)
        else:
            boxes = sample.gt_instances.bboxes.numpy()
        pictures[f"{number + 1}: {sample.name}"] = np.hstack(
            [draw_truth(x, mask, boxes) for x in images]
        )
    write_image(path, contact_sheet(pictures, width=400))


def check(cfg: Config, out: Path) -> Findings:
    """Read every file of every phase, and draw augmented training samples into `out`."""
    findings = Findings()
    facts: dict[str, list[Facts]] = {}
    datasets: list[FileDataset] = []
    for phase in ("train", "val", "test"):
        if not cfg.get(f"{phase}_dataloader"):
            continue
        try:
            whole = build_dataset(cfg, f"{phase}_dataloader")
        except InputError as error:
            findings.problems.append(str(error))
            continue
        facts[phase], problems = [], []
        for dataset in own_datasets(whole):
            datasets.append(dataset)
            good, bad = try_each(partial(_inspect, dataset), range(len(dataset)))
            facts[phase] += good
            problems += dataset.problems + bad
        findings.problems += problems
        findings.summaries.append(_summary(phase, facts[phase]))
        if phase == "train" and facts[phase] and not problems:
            findings.sheet = out / "samples.jpg"
            _write_sheet(whole, findings.sheet)

    refuse_mismatches(cfg, datasets)
    everything = [item for found in facts.values() for item in found]
    findings.warnings += [f"{x.path}: its mask looks inverted" for x in everything if x.inverted]
    trained = {item.digest: item.path for item in facts.get("train", []) + facts.get("val", [])}
    findings.warnings += [
        f"{item.path}: is tested on, and trained on as {trained[item.digest]}"
        for item in facts.get("test", ())
        if item.digest in trained
    ]
    findings.problems = list(dict.fromkeys(findings.problems))
    return findings
