import copy
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import photo, run_cli, small_config
from stand_ins import use_small_dinov2

import mmshadow
from mmshadow.engine.checkpoints import read_checkpoint
from mmshadow.errors import InputError
from mmshadow.models.backbones import dinov2
from mmshadow.workflows.train import train


@pytest.fixture
def small_dinov2(tmp_path, monkeypatch):
    return use_small_dinov2(tmp_path, monkeypatch)


def test_the_encoder_equals_timms(small_dinov2):
    image = torch.randn(2, 3, 56, 56)
    expected = small_dinov2.forward_intermediates(
        image, list(dinov2.TAPPED_BLOCKS), norm=True, intermediates_only=True
    )
    got = dinov2.DINOv2Pyramid().encoder(image)
    torch.testing.assert_close(got, torch.cat(expected, dim=1), atol=1e-4, rtol=1e-4)


def test_attention_in_bf16_is_close_to_fp32s(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    heads = torch.randn(3, 2, dinov2.HEADS, 17, 64).bfloat16()
    got = dinov2.attend(heads).float()
    torch.testing.assert_close(got, dinov2.attend(heads.float()), atol=0.03, rtol=0.02)


def test_merging_keeps_the_output_and_the_frozen_weights(small_dinov2):
    backbone, image = dinov2.DINOv2Pyramid(coarse=True, tuned_blocks=6), torch.randn(2, 3, 64, 96)
    before = backbone.eval()(image)
    assert [level.shape[1:] for level in before] == [(192, 4, 6), (192, 2, 3)]
    for name, parameter in backbone.named_parameters():
        if name.endswith(".up"):
            parameter.data.normal_(0, 0.1)
    merged = copy.deepcopy(backbone)
    dinov2.merge_updates(merged)
    assert not any(isinstance(part, dinov2.LowRankLinear) for part in merged.modules())
    assert not torch.allclose(backbone(image)[0], before[0], atol=1e-3)
    torch.testing.assert_close(merged(image), backbone(image), atol=1e-4, rtol=1e-4)


def test_a_run_leaves_frozen_weights_as_they_were_and_saves_none(small_dinov2, rendered):
    cfg = small_config("shadow", rendered)
    cfg.model.backbone = dict(type="DINOv2Pyramid", channels=8, tuned_blocks=2, coarse=True)
    cfg.model.neck = dict(type="PyramidNeck", in_channels=[8, 8], widths=[8])
    cfg.model.decode_head = dict(
        type="PixelHead", channels=8, loss_decode=dict(type="BalancedBCELoss")
    )
    encoder = train(cfg, work_dir="run").model.backbone.encoder
    dinov2.read_weights.cache_clear()
    fresh = dinov2.DINOv2Pyramid().encoder
    torch.testing.assert_close(
        {name: buffer.cpu() for name, buffer in encoder.named_buffers()},
        dict(fresh.named_buffers()),
        atol=0,
        rtol=0,
    )
    assert encoder.blocks[11].qkv.up.any()
    saved = [x for x in read_checkpoint("run/iter_4.pth")["state_dict"] if ".encoder." in x]
    assert len(saved) == 2 * 4 * 2
    assert all(re.search(r"blocks\.1[01]\.\w+\.(up|down)$", name) for name in saved)

    image = photo(160, 96)
    expected = mmshadow.load("run/iter_4.pth", plain=True)(image).probability
    for name in ("slim.safetensors", "slim.onnx"):
        run_cli("export", "run/iter_4.pth", "--out", name)
        np.testing.assert_allclose(mmshadow.load(name)(image).probability, expected, atol=0.02)
    assert not any("norm1" in name for name in read_checkpoint("slim.safetensors")["state_dict"])


def test_other_weights_are_refused(monkeypatch):
    monkeypatch.setenv(dinov2.FOLDER_VARIABLE, str(Path.cwd()))
    with pytest.raises(InputError, match="no such file"):
        dinov2.DINOv2Pyramid()
    Path(dinov2.FILE).write_bytes(b"other")
    with pytest.raises(InputError, match="is not facebook/dinov2-small"):
        dinov2.DINOv2Pyramid()


def test_offline_the_error_names_the_folder_variable(monkeypatch):
    monkeypatch.delenv(dinov2.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path.cwd()))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=dinov2.FOLDER_VARIABLE):
        dinov2.DINOv2Pyramid()
