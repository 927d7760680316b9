"""The examples of docs/extending.md, as they are written there."""

import re
from pathlib import Path

import pytest
from helpers import ROOT, SHORT, run_cli, small_config

from mmshadow.engine.checkpoints import self_contained
from mmshadow.workflows.configs import load_config
from mmshadow.workflows.test import test as score
from mmshadow.workflows.train import train

PAGE = (ROOT / "docs" / "extending.md").read_text()
FILES = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))


@pytest.mark.parametrize(
    ("name", "task", "metric"),
    [
        ("apr_segformer.py", "shadow", "BER"),
        ("fcn_sbu.py", "shadow", "BER"),
        ("dodnet_r18.py", "drop", "F1"),
        ("rgbt_concat.py", "rgbt", "AP50"),
    ],
)
def test_an_example_trains_and_is_scored(rendered, name, task, metric):
    Path("mine").mkdir()
    for file, text in FILES.items():
        Path("mine", file).write_text(text)

    def on_rendered_data():
        cfg, small = (
            load_config(f"mine/{name}", options=SHORT | {"train_cfg.max_iters": 2}),
            small_config(task, rendered),
        )
        cfg.model = self_contained(cfg.model)
        for key in ("train_dataloader", "val_dataloader", "test_dataloader"):
            cfg[key] = small[key]
        if "size" in cfg.model.test_cfg:
            cfg.model.test_cfg = small.model.test_cfg
        return cfg

    train(on_rendered_data(), work_dir="work")
    assert 0 <= score(on_rendered_data(), "work/best.pth")[metric] <= 100
    if task == "rgbt":
        pair = [rendered / "rgbt/test" / camera for camera in ("visible", "thermal")]
        assert (
            run_cli(
                "predict", "work/best.pth", *pair, "--out", "out", "--import", "mine/my_parts.py"
            )
            == 0
        )
