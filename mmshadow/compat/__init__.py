"""Repairs of upstream releases. Each turns a failure into a success and changes no result."""

import functools


@functools.cache
def apply() -> None:
    """Apply every repair. This must run before `mmseg.models` or `mmdet.models` is imported."""
    from mmshadow.compat import config_packages, mmcv_ops, multimodal, safe_pickle

    mmcv_ops.apply()
    multimodal.apply()
    config_packages.apply()
    safe_pickle.apply()
