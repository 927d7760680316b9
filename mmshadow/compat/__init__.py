"""Repairs of upstream releases. Each turns a failure into a success and changes no result."""

import functools
import warnings


@functools.cache
def apply() -> None:
    """Apply every repair. This must run before `mmseg.models` or `mmdet.models` is imported."""
    from mmshadow.compat import config_packages, mmcv_ops, multimodal, safe_pickle

    mmcv_ops.apply()
    multimodal.apply()
    config_packages.apply()
    safe_pickle.apply()
    # mmdet and mmseg make deprecated calls of their own, which a user can do nothing about.
    warnings.filterwarnings("ignore", "`torch.cuda.amp.autocast", FutureWarning, "mmdet")
    warnings.filterwarnings("ignore", "``build_loss`` would be deprecated")
