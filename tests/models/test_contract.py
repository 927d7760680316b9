"""What every shipped config must do."""

import copy
import functools
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import photo, small_config

from mmshadow.engine.checkpoints import describe, self_contained
from mmshadow.inference.building import build_model, read_model
from mmshadow.inference.export import to_safetensors
from mmshadow.nested import nested_dicts
from mmshadow.workflows.catalog import shipped_configs
from mmshadow.workflows.configs import load_config
from mmshadow.workflows.running import build_dataset

# Many configs differ only in their data or schedule, and so share one run of their network.
PASSED = set()


@functools.cache
def _batch(task, rendered):
    cfg = small_config(task, rendered)
    cfg.train_dataloader.dataset.pipeline[1].update(size=(64, 64), focus=1)
    dataset = build_dataset(cfg, "train_dataloader")
    return [dataset[index] for index in range(2)]


@pytest.mark.parametrize("name", shipped_configs())
def test_contract(name, rendered):
    from mmengine.dataset import Compose, pseudo_collate

    cfg = load_config(name)
    config = self_contained(cfg.model)
    for part in nested_dicts([cfg.train_dataloader, cfg.val_dataloader, cfg.test_dataloader]):
        assert len(Compose(part.get("pipeline", [])).transforms) == len(part.get("pipeline", []))
    network = json.dumps(config | dict(test_cfg=None), sort_keys=True)
    if network in PASSED:
        return
    model = build_model(config, cfg.default_scope)
    model.processing = model.processing.changed(size=(77, 45), threshold=0.001)

    if cfg.get("train_cfg"):
        batch = copy.deepcopy(_batch(model.processing.task, rendered))
        data = model.train().data_preprocessor(pseudo_collate(batch), training=True)
        loss, _ = model.parse_losses(model(**data, mode="loss"))
        loss.backward()
        assert [
            key
            for key, p in model.named_parameters()
            if p.grad is None or not p.grad.isfinite().all()
        ] == []

    images = [photo(91, 53, seed) for seed in range(len(model.processing.inputs))]
    result = model.processing(model.eval().run, images)
    assert result.draw().shape[0] == 53

    if model.state_dict():
        path = Path("model.safetensors")
        path.write_bytes(to_safetensors(model, describe(model, config, name), half=False))
        reloaded, description = read_model(path)
        batches = [model.processing.prepare(image) for image in images]
        assert description.name == name
        assert all(map(np.array_equal, model.run(*batches), reloaded.run(*batches)))
        path.unlink()
    PASSED.add(network)
