import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import TASKS, photo, run_cli, run_python
from PIL import Image
from torch import nn

import mmshadow
from mmshadow.engine.checkpoints import describe, self_contained
from mmshadow.errors import InputError
from mmshadow.inference.building import build_model, read_model
from mmshadow.inference.export import to_safetensors
from mmshadow.inference.fusion import fuse
from mmshadow.workflows.configs import load_config


def _batches(predictor, width=160, height=96):
    return [photo(width, height, seed)[None] for seed in range(len(predictor.processing.inputs))]


@pytest.fixture(scope="module")
def models(checkpoints, tmp_path_factory):
    """The three demo models, and an untrained small Attention Res-Unet."""
    config = self_contained(load_config("attention-resunet_sbu").model)
    config["backbone"].update(model_name="resnet10t", channels=[8] * 4)
    config["decode_head"].update(in_channels=[64, 8, 8, 8, 8], widths=[8] * 4)
    model, path = build_model(config, "mmseg"), tmp_path_factory.mktemp("unet") / "unet.safetensors"
    path.write_bytes(to_safetensors(model, describe(model, config, "unet"), half=False))
    return checkpoints | dict(unet=path)


@pytest.mark.parametrize("name", [*TASKS, "unet"])
def test_every_form_of_a_model_agrees(models, name):
    plain = mmshadow.load(models[name], plain=True, device="cpu")
    batches = _batches(plain)
    expected = plain.engine.run(*batches)
    for out in ("m.onnx", "m.safetensors"):
        assert run_cli("export", models[name], "--out", out) == 0
        other = mmshadow.load(out, plain=True, device="cpu")
        assert other.processing == plain.processing
        for found, wanted in zip(other.engine.run(*batches), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=2e-3)
    fast = mmshadow.load(models[name])
    assert not any(isinstance(part, nn.BatchNorm2d) for part in fast.engine.model.modules())
    for found, wanted in zip(fast.engine.run(*batches), expected, strict=True):
        assert found.dtype == np.float32
        assert np.abs(found - wanted).mean() < 0.02 * max(1, np.abs(wanted).mean())


def test_encoding_each_frame_once_equals_the_pair(models):
    run_cli("export", models["drop"], "--out", "m.onnx")
    for model in (models["drop"], "m.onnx"):
        predictor = mmshadow.load(model)
        engine, batches = predictor.engine, _batches(predictor)
        np.testing.assert_allclose(
            engine.compare(*map(engine.encode, batches)), engine.run(*batches), atol=1e-4
        )


def test_fusion_leaves_a_shared_output_alone():
    class Forked(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm, self.act = nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4), nn.ReLU()
            self.norm.running_mean += 1

        def forward(self, x):
            x = self.conv(x)
            return self.act(self.norm(x)) + self.act(x)

    model, x = Forked().eval(), torch.randn(1, 3, 5, 5)
    expected = model(x)
    fuse(model, lambda: [model(x)], torch.float32)
    torch.testing.assert_close(model(x), expected)


def test_the_mask_shortcut_is_taken_only_when_it_is_exact(models):
    assert mmshadow.load(models["unet"], mask_only=True)(photo()).probability is None
    for options in (dict(threshold=0.4), dict(flip=True), dict(tile=64)):
        assert (
            mmshadow.load(models["unet"], mask_only=True, **options)(photo()).probability
            is not None
        )


def test_a_predictor_takes_paths_arrays_pillow_images_and_lists(models):
    predictor, pillow = mmshadow.load(models["shadow"]), Image.fromarray(photo()[..., ::-1])
    pillow.save("a.png")
    first, *others = predictor(["a.png", Path("a.png"), photo(), pillow])
    assert all(np.array_equal(first.probability, other.probability) for other in others)
    with pytest.raises(InputError, match="takes 1 input"):
        predictor(photo(), photo())


def test_an_exported_model_runs_without_torch(models):
    run_cli("export", models["shadow"], "--out", "m.onnx")
    code = "import sys, numpy, mmshadow; result = mmshadow.load('m.onnx')(numpy.zeros((5, 7)))\n"
    code += "print(result.mask.shape, 'torch' in sys.modules)"
    assert run_python(code) == "(5, 7) False\n"


@pytest.mark.parametrize(
    "change",
    [
        dict(type="pathlib.Path"),
        dict(type="SomebodysPart"),
        dict(pretrained=True),
        dict(model_name="hf-hub:someone/model"),
        dict(init_cfg=dict(type="Pretrained")),
        dict(_scope_="json"),
        dict(norm_layer="pathlib.Path"),
    ],
    ids=json.dumps,
)
def test_a_description_imports_and_downloads_nothing(models, change):
    model, description = read_model(models["unet"])
    description.model["backbone"].update(change)
    Path("m.safetensors").write_bytes(to_safetensors(model, description, half=False))
    with pytest.raises(InputError, match=r"outside itself|not a registered"):
        mmshadow.load("m.safetensors")


def test_a_newer_format_is_refused(models):
    model, description = read_model(models["unet"])
    Path("m.safetensors").write_bytes(
        to_safetensors(model, replace(description, format_version=2), half=False)
    )
    with pytest.raises(InputError, match="upgrade"):
        mmshadow.load("m.safetensors")
