from pathlib import Path

import pytest
import torch
from helpers import run_python
from mmengine.config import Config
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader

from mmshadow.compat.mmcv_ops import StandIn
from mmshadow.engine.checkpoints import read_checkpoint
from mmshadow.errors import InputError


def test_stock_nms_works_and_other_ops_explain_themselves():
    from mmcv.ops import nms

    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
    assert nms(boxes, torch.tensor([0.5, 0.9, 0.1]), 0.5)[1].tolist() == [1, 2]
    with pytest.raises(NotImplementedError, match="compiled mmcv"):
        StandIn("ext").roi_align_forward()


@pytest.mark.parametrize(
    ("base", "kind"),
    [
        ("mmshadow::apr/apr_sbu.py", "ShadowSegmentor"),
        ("mmseg::_base_/models/fcn_r50-d8.py", "EncoderDecoder"),
        ("mmdet::_base_/models/retinanet_r50_fpn.py", "RetinaNet"),
    ],
)
def test_configs_inherit_across_packages(base, kind):
    Path("mine.py").write_text(f"_base_ = {base!r}")
    model = Config.fromfile("mine.py").model
    assert model.type == kind
    assert model.get("_scope_") != "mmshadow"


def test_mmengine_reads_its_own_history():
    torch.save(dict(history=HistoryBuffer([1.0, 3.0], [1, 1])), "a.pth")
    assert CheckpointLoader.load_checkpoint("a.pth")["history"].mean() == 2


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call[0], self.call[1:]


@pytest.mark.parametrize(
    "item", [Calls(open, "ran", "w"), Calls(getattr, HistoryBuffer, "__init__")]
)
def test_a_checkpoint_cannot_call_anything(item):
    torch.save(dict(state_dict={}, extra=item), "a.pth")
    with pytest.raises(InputError, match="plain data"):
        read_checkpoint("a.pth")
    assert not Path("ran").exists()


def test_transformers_5_turns_the_multimodal_models_off():
    Path("transformers-5.0.0.dist-info").mkdir()
    Path("transformers-5.0.0.dist-info/METADATA").write_text("Name: transformers\nVersion: 5.0.0\n")
    code = (
        "from mmpretrain.utils import dependency; dependency.WITH_MULTIMODAL = True\n"
        "from mmshadow.compat import multimodal; multimodal.apply()\n"
        "print(dependency.WITH_MULTIMODAL)"
    )
    assert run_python(code).strip() == "False"
