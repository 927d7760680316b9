"""BER and F1 for any mmseg model whose class 1 is the positive one."""

from typing import Any

import numpy as np
from mmengine.registry import METRICS

from mmshadow.evaluation import pixels
from mmshadow.evaluation.metrics.base import Record, RecordMetric
from mmshadow.io.labels import CHANGED, IN_LATER
from mmshadow.visualization.curves import Chart


def _total(records: list[Record], key: str) -> np.ndarray:
    return np.sum([record[key] for record in records], axis=0)


class MaskMetric(RecordMetric):
    """Under `tune_threshold`, which validation sets, it scores at the best one and reports it."""

    headline: str
    tune_threshold = False

    def scores(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def error(self, counts: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def measure(self, sample: dict[str, Any]) -> Record:
        truth = sample["gt_sem_seg"]["data"][0].byte().cpu().numpy()
        if sample.get("objects_known"):
            truth = (truth & (CHANGED | IN_LATER) == CHANGED | IN_LATER).view(np.uint8)
        mask = (sample["pred_sem_seg"]["data"][0] == 1).byte().cpu().numpy()
        record = self.count(pixels.binarize(255 * mask, truth), truth)
        if "result" in sample:
            record["sweep"] = pixels.count_at_thresholds(sample["result"].probability, truth)
        return record

    def count(self, predicted: np.ndarray, truth: np.ndarray) -> Record:
        return dict(counts=pixels.count_pixels(predicted, truth))

    def compute_metrics(self, results: list[Record]) -> dict[str, float]:
        if not (self.tune_threshold and "sweep" in results[0]):
            return super().compute_metrics(results)
        best = pixels.pick_threshold(self.error(_total(results, "sweep")))
        counts = _total(results, "sweep")[:, best]
        scores = {name: float(value) for name, value in self.scores(counts).items()}
        return scores | dict(threshold=float(pixels.THRESHOLDS[best]))

    def summarize(self, records: list[Record]) -> dict[str, float]:
        counts = _total(records, "counts")
        return {name: float(value) for name, value in self.scores(counts).items()}

    def badness(self, record: Record) -> float:
        return float(self.error(record["counts"]))

    def charts(self) -> list[Chart]:
        lines = {
            group or "all": (
                pixels.THRESHOLDS,
                self.scores(_total(records, "sweep"))[self.headline],
            )
            for group, records in self.groups().items()
            if "sweep" in records[0]
        }
        return [Chart(name="threshold", x="threshold", y=f"{self.headline} (%)", lines=lines)]


@METRICS.register_module()
class BERMetric(MaskMetric):
    headline = "BER"

    def scores(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        return pixels.shadow_scores(counts)

    def error(self, counts: np.ndarray) -> np.ndarray:
        return self.scores(counts)["BER"]


@METRICS.register_module()
class ChangeMetric(MaskMetric):
    headline = "F1"

    def scores(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        return pixels.change_scores(counts)

    def error(self, counts: np.ndarray) -> np.ndarray:
        hits, false_alarms, misses, _ = counts
        return pixels.percent(false_alarms + misses, 2 * hits + false_alarms + misses)

    def count(self, predicted: np.ndarray, truth: np.ndarray) -> Record:
        objects = pixels.count_objects(predicted, truth)
        return super().count(predicted, truth) | dict(objects=objects)

    def summarize(self, records: list[Record]) -> dict[str, float]:
        objects, found, false_blobs = _total(records, "objects").tolist()
        return super().summarize(records) | dict(
            objects=objects, objects_found=found, false_blobs=false_blobs
        )
