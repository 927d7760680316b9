"""Repairs the upstream releases, then registers every part. Configs name it in custom_imports."""

from mmshadow import compat

compat.apply()

from mmshadow import datasets, engine, models  # noqa: E402, F401
from mmshadow.evaluation import metrics  # noqa: E402, F401
