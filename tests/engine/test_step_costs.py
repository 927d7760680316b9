"""The savings in a training step, which must leave its result alone."""

import copy
from unittest import mock

import torch
from mmengine.dataset import pseudo_collate
from torch import nn

from mmshadow.engine.parcels import collate_and_pack, unpack
from mmshadow.engine.precision import Bfloat16OptimWrapper


def test_a_parcel_keeps_values_and_layout():
    pixels = torch.randint(256, (5, 7, 6), dtype=torch.uint8).permute(2, 0, 1)
    samples = [dict(inputs=pixels, name="a"), dict(inputs=torch.zeros(0, 4), name="b")]
    batch = unpack(collate_and_pack(pseudo_collate, samples))
    torch.testing.assert_close(batch["inputs"], [x["inputs"] for x in samples], check_stride=True)
    assert batch["name"] == ["a", "b"]


def test_groups_with_the_same_options_share_a_fused_step():
    model = nn.Sequential(*(nn.Linear(3, 3) for _ in range(4)))
    models = model, copy.deepcopy(model)
    plain, joined = (
        torch.optim.AdamW([dict(params=[x], lr=0.1 * x.dim()) for x in m.parameters()], fused=True)
        for m in models
    )
    steps = plain.step, Bfloat16OptimWrapper(joined).step
    with mock.patch("torch._fused_adamw_", wraps=torch._fused_adamw_) as fused:
        for network, step in zip(models, steps, strict=True):
            network(torch.ones(3)).sum().backward()
            step()
    assert fused.call_count == 8 + 2
    torch.testing.assert_close(*(x.state_dict() for x in models), rtol=0, atol=0)
    assert joined.state_dict()["param_groups"] == plain.state_dict()["param_groups"]
