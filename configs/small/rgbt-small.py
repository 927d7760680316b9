"""A frozen DINOv2-small with low-rank updates on the cameras' blend, and ConvNeXt-Atto on each."""

_base_ = "../tiny/rgbt-tiny.py"
convnext = dict(
    type="mmpretrain.TIMMBackbone",
    model_name="convnext_atto.d2_in1k",
    features_only=True,
    pretrained=True,
    out_indices=(1,),
)
model = dict(
    backbone=dict(
        _delete_=True,
        type="BlendedBackbone",
        detail=dict(_base_.model.backbone, stream=convnext, enhance=[False]),
        shared=dict(type="DINOv2Pyramid", channels=128, coarse=True, tuned_blocks=8),
    ),
    neck=dict(_delete_=True, type="PathAggregationNeck"),
)
rates = dict(_delete_=True, custom_keys=_base_.dinov2_rates)
optim_wrapper = dict(optimizer=dict(lr=2e-3, weight_decay=0.02), paramwise_cfg=rates)
train_dataloader = dict(batch_size=4, dataset=dict(sources=_base_.sources))
train_cfg = dict(max_iters=4800, val_interval=1600)
default_hooks = dict(checkpoint=dict(interval=200))
