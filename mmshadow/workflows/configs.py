"""Finding and loading configs."""

import difflib
import inspect
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.config import Config, DictAction

import mmshadow.register  # noqa: F401
from mmshadow.engine import Runner
from mmshadow.errors import InputError
from mmshadow.nested import nested_dicts
from mmshadow.paths import CONFIGS
from mmshadow.workflows.catalog import shipped_configs

LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")
# Top-level keys that mean something although a config may leave them out.
OPTIONAL_KEYS = {
    *inspect.signature(Runner).parameters,
    *("plain", "data_root", "sync_bn", "limit_cpu_workers", "find_unused_parameters", "compile"),
    *("custom_imports", "model_wrapper_cfg", "activation_checkpointing", "efficient_conv_bn_eval"),
}


def find_config(config: str | Path) -> Path:
    """A path, or a shipped config by its name or by its path under configs/."""
    shipped = shipped_configs()
    name = str(config).removesuffix(".py")
    for path in (Path(config), CONFIGS.parent / config, shipped.get(name)):
        if path is not None and path.is_file():
            return path
    close = difflib.get_close_matches(Path(name).name, shipped, n=1)
    hint = f"did you mean {close[0]}?" if close else "`mmshadow list` shows the shipped ones"
    raise InputError(f"{config}: no such config; {hint}")


def parse_options(pairs: Sequence[str]) -> dict[str, Any]:
    """KEY=VALUE words, read as OpenMMLab's --cfg-options reads them."""
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--cfg-options takes KEY=VALUE, not {wrong[0]!r}")
    split = (pair.split("=", 1) for pair in pairs)
    return {key: DictAction._parse_iterable(value) for key, value in split}


def load_config(
    config: str | Path,
    *,
    data_root: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
) -> Config:
    """`data_root` replaces the root of every data set. `options` are dotted overrides."""
    path, options = find_config(config), dict(options or {})
    if str(path.absolute().parent) not in sys.path and not path.resolve().is_relative_to(CONFIGS):
        sys.path.append(str(path.absolute().parent))  # For the config's own custom_imports.
    try:
        cfg = Config.fromfile(path)
        if unknown := {key.split(".")[0] for key in options} - {*cfg, *OPTIONAL_KEYS}:
            raise InputError(
                f"{path}: has no {min(unknown)}; give a full key such as train_cfg.max_iters"
            )
        cfg.merge_from_dict(options)
    except (
        SyntaxError,
        NameError,
        OSError,
        TypeError,
        KeyError,
        ImportError,
        AttributeError,
    ) as error:
        raise InputError(f"{path}: {error}") from error
    data_root = data_root or options.get("data_root")
    if data_root is not None:
        for part in nested_dicts([cfg.get(name) for name in LOADERS]):
            if "data_root" in part or ("type" in part and "pipeline" in part):
                part["data_root"] = str(data_root)
    return cfg
