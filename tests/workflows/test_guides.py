"""The researcher's and the rig builder's guides, followed from top to bottom."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from helpers import ROOT, run_cli, write_video

from mmshadow.datasets.synthetic import scenes
from mmshadow.io.images import write_image
from mmshadow.io.rig import Rig

SHORT = ("--cfg-options", "train_cfg.max_iters=2", "train_dataloader.batch_size=2")


def follow(name, swaps=()):
    """Bash expands each block's loops. Its commands run in this process, to import torch once."""
    text, names = (ROOT / "docs" / "guides" / name).read_text(encoding="utf-8"), {}
    for old, new in swaps:
        assert old in text
        text = text.replace(old, new)
    for language, block in re.findall(r"```(bash|python)\n(.*?)```", text, re.DOTALL):
        if language == "bash":
            script = 'mmshadow() { printf "%s\\t" "$@"; echo; }\n' + block
            for line in subprocess.check_output(["bash", "-ec", script], text=True).splitlines():
                words = line.split("\t")[:-1]
                assert run_cli(*words, *(SHORT if words[0] == "train" else ())) == 0, words
        elif file := re.match(r"# (\S+\.py)\n", block):
            Path(file[1]).write_text(block)
        else:
            exec(block, names)
    return names


def test_the_researcher_gets_a_table_and_a_figure():
    scenes.write_shadows(Path("data/mine"), train=12, test=3)
    shutil.copytree("data/mine/test/masks", "theirs")
    follow("researcher.md", [("apr/apr-lite_sbu.py", "demo/demo-shadow.py")])
    rows = [line.split(",") for line in Path("paper/table.csv").read_text().splitlines()[1:]]
    assert [row[:2] for row in rows] == [[x, "2"] for x in ("baseline", "no-dense", "no-attention")]
    metrics = [json.loads(x.read_text()) for x in Path("runs/baseline").glob("*/test/metrics.json")]
    mean = np.mean([value for run in metrics for key, value in run.items() if key.endswith("BER")])
    ours = Path("rivals/table.csv").read_text().splitlines()[-1].split(",")
    assert np.allclose([float(rows[0][4]), float(ours[4])], mean)
    assert cv2.imread("paper/figure.png").std() > 50


def test_the_rig_builder_gets_tracks_and_a_model_to_deploy():
    scenes.write_pedestrians(Path("seen"), train=24, test=0, size=(320, 256))
    pairs = []
    for number, path in enumerate(sorted(Path("seen/train/visible").glob("*D.jpg"))):
        visible, heat = cv2.imread(path), cv2.imread(f"seen/train/thermal/{path.name}")
        # Ground that is dark to the eye is warm.
        heat = cv2.addWeighted(heat, 1, 255 - visible[..., [1, 1, 1]], 0.3, -30)
        thermal = cv2.resize(heat[16:240, 30:310], (140, 112), interpolation=cv2.INTER_AREA)
        write_image(Path(f"mine/visible/{number}.jpg"), visible)
        write_image(Path(f"mine/thermal/{number}.png"), thermal)
        pairs.append((visible, thermal))
    for camera, frames in zip(("visible", "thermal"), zip(*pairs, strict=True), strict=True):
        write_video(f"{camera}.mp4", frames)

    names = follow("rig-builder.md")
    assert np.allclose(Rig.read("rig.json").to_visible(np.zeros(2)), (30.5, 16.5), atol=2)
    found = json.loads(Path("found/detections.json").read_text())
    assert {box["category"] for box in found} == {"person"}
    assert any(box["track_id"] for box in found)
    assert names["result"].boxes.shape[1] == 4
    session = onnxruntime.InferenceSession("people.onnx")
    boxes, *_ = session.run(None, dict(zip(("visible", "thermal"), pairs[0], strict=True)))
    assert boxes.shape[1] == 4
