"""Repairs the upstream releases and registers every part. Configs name it in custom_imports."""

from mmshadow import datasets, engine, models
from mmshadow.evaluation import metrics

__all__ = ["datasets", "engine", "metrics", "models"]
