"""The shipped configs, listed without importing torch."""

from pathlib import Path

from mmshadow.paths import CONFIGS


def shipped_configs() -> dict[str, Path]:
    paths = sorted(CONFIGS.rglob("*.py"))
    return {path.stem: path for path in paths if "_base_" not in path.relative_to(CONFIGS).parts}
