import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from torchvision.ops import complete_box_iou_loss

from mmshadow.engine.checkpoints import fine_tuning_state, with_state_dict
from mmshadow.errors import InputError
from mmshadow.inference.building import build_model
from mmshadow.models import AnchorYOLOHead, BlendedBackbone
from mmshadow.models.dense_heads.assigner import assign
from mmshadow.models.layers.enhancers import FeatureEnhancer
from mmshadow.models.losses.boxes import complete_iou_loss
from mmshadow.workflows.configs import load_config


def test_the_enhancer_equals_explicit_matrices():
    enhancer, x = FeatureEnhancer(16), torch.randn(2, 16, 25, 27) / 5
    assert torch.equal(enhancer(x), x)
    enhancer.position_scale.data.fill_(0.7)
    enhancer.channel_scale.data.fill_(-0.4)
    query, key, value = (
        conv(x).flatten(2) for conv in (enhancer.query, enhancer.key, enhancer.value)
    )
    flat = x.flatten(2)
    position = torch.einsum(
        "nij,ncj->nci", torch.einsum("nci,ncj->nij", query, key).softmax(2), value
    )
    channel = torch.einsum(
        "nab,nbi->nai", torch.einsum("nai,nbi->nab", flat, flat).softmax(2), flat
    )
    torch.testing.assert_close(enhancer(x).flatten(2), flat + 0.7 * position - 0.4 * channel)


def test_a_box_goes_to_fitting_anchors_in_three_cells():
    boxes, anchors = torch.tensor([[13.0, 4, 23, 24]]), torch.tensor([[10.0, 20], [41, 20]])
    found = assign(boxes, anchors, stride=8, rows=4, columns=4)
    assert sorted(torch.stack(found[1:4], dim=1)[found.taken].tolist()) == [
        [0, 1, 1],
        [0, 1, 2],
        [0, 2, 2],
    ]


def test_complete_iou_equals_torchvisions_with_gradients():
    found, true = (20 * torch.rand(2, 50, 2, 2).cumsum(dim=2).flatten(2)).unbind()
    losses = [f(found.requires_grad_(), true) for f in (complete_iou_loss, complete_box_iou_loss)]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss.sum(), found) for loss in losses))


def _head():
    return AnchorYOLOHead(
        num_classes=2, in_channels=[16], anchors=[[(12, 20)]], strides=[8], level_weights=[1]
    )


def _sample(boxes, ignored=()):
    def instances(rows):
        return InstanceData(
            bboxes=torch.tensor(rows).reshape(-1, 4).float(), labels=torch.ones(len(rows)).long()
        )

    return DetDataSample(gt_instances=instances(boxes), ignored_instances=instances(ignored))


def test_ignore_regions_are_out_of_the_objectness_loss():
    x = torch.randn(1, 16, 4, 4, requires_grad=True)
    _head().loss([x], [_sample([], [[0, 0, 16, 32]])])["loss_object"].backward()
    assert x.grad.any(dim=1)[0].tolist() == [[False, False, True, True]] * 4


def test_an_ignore_region_counts_in_its_own_image_alone():
    x = torch.randn(3, 16, 4, 4, requires_grad=True)
    bare = DetDataSample(gt_instances=_sample([]).gt_instances)
    samples = [bare, _sample([], [[0, 0, 16, 32], [0, 0, 32, 8]]), _sample([], [[16, 0, 32, 32]])]
    _head().loss([x], samples)["loss_object"].backward()
    assert x.grad.any(dim=1).sum(dim=(1, 2)).tolist() == [16, 6, 8]


def test_the_head_learns_a_box_and_its_class():
    head, x, box = _head(), 3 * torch.eye(16).reshape(1, 16, 4, 4), [13, 4, 23, 24]
    optimizer = torch.optim.Adam(head.parameters(), lr=0.03)
    for _ in range(200):
        optimizer.zero_grad()
        sum(head.loss([x], [_sample([box])]).values()).backward()
        optimizer.step()
    boxes, scores = head.decode([x])
    anchor, label = divmod(scores.argmax().item(), 2)
    assert (boxes[0, anchor].tolist(), label) == (pytest.approx(box, abs=1), 1)


def test_yolox_s_initialises_both_streams_and_the_neck():
    from pathlib import Path

    Path("yolox.py").write_text("_base_ = 'mmdet::yolox/yolox_s_8xb8-300e_coco.py'")
    yolox = build_model(load_config("yolox.py").model, "mmdet")
    ours = build_model(load_config("rgbt-yolov5s_kaist").model, "mmdet")
    checkpoint = dict(state_dict=yolox.state_dict(), meta={})
    ours.load_state_dict(fine_tuning_state(ours, checkpoint, "yolox.pth"))
    for mine, theirs in [
        *((stream, yolox.backbone) for stream in ours.backbone.streams.values()),
        (ours.neck, yolox.neck),
    ]:
        weights = theirs.state_dict()
        assert all(torch.equal(value, weights[name]) for name, value in mine.state_dict().items())


@pytest.mark.parametrize("classes", [["car"], ["car", "dog", "person"]])
@torch.no_grad()
def test_fine_tuning_keeps_the_classes_that_remain(classes):
    def detector(names):
        options = {"model.test_cfg.classes": names, "model.bbox_head.score_lone_class": True}
        return build_model(load_config("demo-rgbt", options=options).model, "mmdet").eval()

    trained = ["person", "bicycle", "car"]
    source, ours = detector(trained), detector(classes)
    checkpoint = with_state_dict(source.state_dict())
    ours.load_state_dict(fine_tuning_state(ours, checkpoint, "source.pth"))
    pair = torch.randint(256, (2, 1, 64, 64, 3), dtype=torch.uint8)
    (boxes, scores), (our_boxes, our_scores) = source.infer(*pair), ours.infer(*pair)
    torch.testing.assert_close(our_boxes, boxes)
    for name in set(classes) & set(trained):
        kept = our_scores[..., classes.index(name)]
        torch.testing.assert_close(kept, scores[..., trained.index(name)], rtol=1e-4, atol=0)


def test_the_shared_backbone_sees_the_blend_and_the_detail_the_pair():
    class Echo(torch.nn.Module):
        def forward(self, image):
            return (image,)

    parts, pair = dict(detail=dict(type=Echo), shared=dict(type=Echo)), torch.randn(2, 6, 4, 4)
    finer, coarser = BlendedBackbone(**parts, thermal_share=0.75)(pair)
    assert torch.equal(finer, pair)
    torch.testing.assert_close(coarser, 0.25 * pair[:, :3] + 0.75 * pair[:, 3:])
    with pytest.raises(InputError, match="thermal_share"):
        BlendedBackbone(**parts, thermal_share=60)
