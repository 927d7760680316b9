from pathlib import Path

import numpy as np
import onnx
from helpers import photo, run_cli

import mmshadow
from mmshadow import zoo
from mmshadow.inference.export import write_linked_graph
from mmshadow.inference.onnx_engine import OnnxEngine


def test_packaged_weights_run_by_name_through_a_graph_that_shares_them(
    checkpoints, monkeypatch, capsys
):
    weights = Path("zoo/small.safetensors")
    monkeypatch.setattr(zoo, "FOLDER", weights.parent.absolute())
    run_cli("export", checkpoints["drop"], "--out", weights, "--half")
    write_linked_graph(weights)
    graph = onnx.load(weights.with_suffix(".onnx"), load_external_data=False).graph
    assert {bool(x.external_data) for x in graph.initializer if len(x.dims) == 4} == {True}

    starter, plain = mmshadow.load("small"), mmshadow.load("small", plain=True)
    assert isinstance(starter.engine, OnnxEngine)
    batches = [photo(seed=seed)[None] for seed in range(2)]
    expected = plain.engine.run(*batches)
    np.testing.assert_allclose(starter.engine.run(*batches), expected, atol=1e-3)
    np.testing.assert_allclose(
        starter.engine.compare(*map(starter.engine.encode, batches)), expected, atol=1e-3
    )
    run_cli("list")
    assert "small" in capsys.readouterr().out
