"""On each camera, a frozen DINOv2-small with its own low-rank updates."""

_base_ = "../tiny/rgbt-tiny.py"
detail = dict(
    type="mmpretrain.TIMMBackbone",
    model_name="convnext_atto.d2_in1k",
    features_only=True,
    pretrained=True,
    out_indices=(1,),
)
dinov2 = dict(type="DINOv2Pyramid", detail=detail, channels=128, coarse=True, tuned_blocks=8)
model = dict(
    backbone=dict(stream=dict(dinov2, _delete_=True), enhance=[False] * 3),
    neck=dict(_delete_=True, type="PathAggregationNeck"),
)
rates = dict(_delete_=True, custom_keys=_base_.dinov2_rates)
optim_wrapper = dict(optimizer=dict(lr=2e-3), paramwise_cfg=rates)
train_cfg = dict(max_iters=2500, val_interval=500)
default_hooks = dict(checkpoint=dict(interval=50))
