"""The files of `test --out`."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from mmshadow.engine import Runner
from mmshadow.engine.loops import unwrap
from mmshadow.evaluation.metrics.base import RecordMetric
from mmshadow.processing.geometry import unstack
from mmshadow.visualization.overlays import draw_truth
from mmshadow.visualization.report import render_report

WORST_CASES = 8


def write_outputs(runner: Runner, metrics: dict[str, float], out: Path) -> None:
    """metrics.json, a PNG of each curve, report.html and any file of the metric's own."""
    out.mkdir(parents=True, exist_ok=True)
    (out / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n")
    ours = [metric for metric in runner.test_evaluator.metrics if isinstance(metric, RecordMetric)]
    charts = {chart.name: chart.to_png() for metric in ours for chart in metric.charts()}
    for name, png in charts.items():
        (out / f"{name}.png").write_bytes(png)
    for metric in ours:
        metric.write_files(out)
    worst = _worst_cases(runner, ours[0]) if ours else {}
    page = render_report(title=runner.config_name, metrics=metrics, charts=charts, worst=worst)
    (out / "report.html").write_text(page, encoding="utf-8")


def _worst_cases(runner: Runner, metric: RecordMetric) -> dict[str, np.ndarray]:
    model, dataset = unwrap(runner.model), runner.test_dataloader.dataset
    if not (hasattr(model, "processing") and hasattr(dataset, "read")):
        return {}
    badness = [metric.badness(record) for record in metric.records]
    pictures = {}
    for index in np.argsort(badness, kind="stable")[::-1][:WORST_CASES].tolist():
        sample: dict[str, Any] = dataset.read(index)
        images = unstack(sample["img"])
        result = model.processing(model.run, images)
        truth = draw_truth(images[-1], sample.get("gt_seg_map"), sample.get("gt_bboxes"))
        pictures[sample["name"]] = np.hstack([truth, result.draw()])
    return pictures
