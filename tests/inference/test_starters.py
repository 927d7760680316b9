from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from helpers import SHORT, TASKS, photo, run_cli, run_python, small_config, write_video
from stand_ins import use_small_dinov2

import mmshadow
from mmshadow import zoo
from mmshadow.datasets.synthetic.objects import random_sprite
from mmshadow.datasets.synthetic.scenes import Road
from mmshadow.datasets.synthetic.shadows import render_scene
from mmshadow.engine.checkpoints import read_checkpoint
from mmshadow.inference.export import write_linked_graph
from mmshadow.inference.onnx_engine import OnnxEngine
from mmshadow.io.images import write_image
from mmshadow.workflows.configs import load_config
from mmshadow.workflows.test import test as score
from mmshadow.workflows.train import train
from mmshadow.workflows.watch import watch

NAMES = [f"{task}-tiny" for task in TASKS]


def test_a_linked_graph_shares_its_weights_and_can_be_cut_in_two(checkpoints):
    weights = Path("small.safetensors")
    run_cli("export", checkpoints["drop"], "--out", weights, "--half")
    write_linked_graph(weights)
    Path("as_uv_installs").hardlink_to(weights)
    graph = onnx.load("small.onnx", load_external_data=False).graph
    assert {bool(x.external_data) for x in graph.initializer if len(x.dims) == 4} == {True}

    engine, batches = mmshadow.load("small.onnx").engine, [photo(seed=n)[None] for n in range(2)]
    expected = mmshadow.load(weights, plain=True).engine.run(*batches)
    np.testing.assert_allclose(engine.compare(*map(engine.encode, batches)), expected, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_starter_is_small_listed_and_has_a_graph_that_matches_its_weights(name, capsys):
    weights = zoo.starters()[name]
    assert weights.stat().st_size <= 10e6
    assert "research" in weights.with_suffix(".md").read_text(encoding="utf-8")
    run_cli("list")
    assert str(weights.with_suffix(".md")) in capsys.readouterr().out

    starter, plain = mmshadow.load(name), mmshadow.load(name, plain=True)
    assert isinstance(starter.engine, OnnxEngine)
    assert starter.processing == plain.processing
    batches = [photo(160, 64, seed)[None] for seed in range(len(plain.processing.inputs))]
    for got, expected in zip(starter.engine.run(*batches), plain.engine.run(*batches), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("task", TASKS)
def test_a_small_starter_holds_only_what_was_trained_and_runs_by_name(task, tmp_path, monkeypatch):
    name = f"{task}-small"
    weights = zoo.starters()[name]
    assert weights.stat().st_size <= 10e6
    assert "research" in weights.with_suffix(".md").read_text(encoding="utf-8")
    use_small_dinov2(tmp_path, monkeypatch, width=384)
    model = mmshadow.load(name, size=64, device="cpu")
    assert model.name == name
    images = [photo() for _ in model.processing.inputs]
    assert model(*images).draw().shape == np.hstack(images if task == "rgbt" else images[:1]).shape


@pytest.mark.parametrize("rim", [False, True])
def test_shadow_tiny_marks_a_shadow_and_not_a_black_border(rim):
    image, shadow = render_scene((256, 256), np.random.default_rng(0))
    y, x = np.ogrid[-1:1:256j, -1:1:256j]
    border = np.hypot(x, y) > 1.05 if rim else np.maximum(abs(y), 0 * x) > 0.8
    mask = mmshadow.load("shadow-tiny")(image * ~border[..., None]).mask
    assert mask[border].mean() < 0.05
    assert mask[(shadow == 1) & ~border].mean() > 0.7


def test_the_command_runs_a_starter_without_torch():
    write_image(Path("photo.jpg"), photo())
    code = "import sys; from mmshadow.cli.main import main; print(main(sys.argv[1:]), "
    code += "'torch' in sys.modules)"
    assert run_python(code, "predict", "shadow-tiny", "photo.jpg", "--out", "out").endswith(
        "0 False\n"
    )
    assert Path("out/masks/photo.png").is_file()


def test_drop_tiny_raises_and_clears_one_alarm_on_a_rendered_road():
    rng = np.random.default_rng(0)
    ground, sprite = Road((480, 320), rng).ground, random_sprite(24, (), rng)
    dropped, (rows, columns) = ground.copy(), sprite.alpha.shape
    window = np.s_[150 : 150 + rows, 200 : 200 + columns]
    dropped[window] = sprite.over(dropped[window])
    video = write_video("road.mp4", [ground] * 10 + [dropped] * 20 + [ground] * 10, rate=5)
    events = list(watch(mmshadow.load("drop-tiny"), video, Path("out")))
    assert [event["event"] for event in events] == ["dropped", "cleared"]
    assert events[0]["time"] == pytest.approx(4, abs=0.5)


def test_a_starter_is_fine_tuned_by_name_offline(rendered):
    options = SHORT | {"load_from": "shadow-tiny", "optim_wrapper.optimizer.lr": 0}
    cfg, small = load_config("shadow-tiny", options=options), small_config("shadow", rendered)
    cfg.train_dataloader, cfg.val_dataloader = small.train_dataloader, small.val_dataloader
    model, weights = train(cfg).model, read_checkpoint(zoo.starters()["shadow-tiny"])["state_dict"]
    for name, parameter in model.named_parameters():
        assert torch.equal(parameter.cpu(), weights[name].float())


@pytest.mark.parametrize(
    ("task", "metric", "low", "high"),
    [("shadow", "ISTD/BER", 0, 5), ("drop", "F1", 68, 100), ("rgbt", "person_AP50", 0.7, 1)],
)
def test_a_starter_fits_its_config_and_works_on_real_data(real_data, task, metric, low, high):
    cfg = load_config(f"{task}-tiny", data_root=real_data / task)
    assert low < score(cfg, f"{task}-tiny")[metric] < high
