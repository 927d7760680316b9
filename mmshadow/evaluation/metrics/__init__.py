"""Importing this registers the mmengine metrics."""

from mmshadow.evaluation.metrics.boxes import BoxAPMetric, MissRateMetric
from mmshadow.evaluation.metrics.masks import BERMetric, ChangeMetric

__all__ = ["BERMetric", "BoxAPMetric", "ChangeMetric", "MissRateMetric"]
