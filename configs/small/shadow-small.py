"""A frozen DINOv2-small with low-rank updates, beside two stages of ConvNeXt-Atto for the edges."""

_base_ = "../tiny/shadow-tiny.py"
model = dict(
    backbone=dict(
        _delete_=True,
        type="DINOv2Pyramid",
        detail=dict(_base_.model.backbone, out_indices=(0, 1)),
        tuned_blocks=8,
    ),
    neck=dict(widths=(96, 48)),
    test_cfg=dict(size=(384, 384)),
)
train_pipeline = [
    *_base_.loading,
    dict(_base_.warp, size=(256, 256), fit=(384, 384)),
    *_base_.augmentation,
    dict(type="PackSample"),
]
train_dataloader = dict(batch_size=4, dataset=dict(pipeline=train_pipeline))
rates = dict(_delete_=True, custom_keys=_base_.dinov2_rates)
optim_wrapper = dict(optimizer=dict(weight_decay=0.02), paramwise_cfg=rates)
train_cfg = dict(max_iters=3600, val_interval=1200)
default_hooks = dict(checkpoint=dict(interval=200))
