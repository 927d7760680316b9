"""mmpretrain 1.2.0's multimodal models fail to import beside transformers 5; so does mmdet."""

from importlib.metadata import distributions


def apply() -> None:
    if any(int(found.version.split(".")[0]) >= 5 for found in distributions(name="transformers")):
        from mmpretrain.utils import dependency

        dependency.WITH_MULTIMODAL = False
