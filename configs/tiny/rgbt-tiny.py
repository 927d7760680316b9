"""Two half MobileNetV3 streams and a two-level head."""

_base_ = "../rgbt_yolov5/rgbt-yolov5s_msrs-short.py"
mobilenet = dict(
    type="mmpretrain.TIMMBackbone",
    model_name="mobilenetv3_large_100.ra_in1k",
    features_only=True,
    pretrained=True,
    out_indices=(2, 3),
    feature_cls="fx",
)
model = dict(
    data_preprocessor=dict(_delete_=True, type="PairNormalizer"),
    backbone=dict(
        stream=dict(_delete_=True, **mobilenet), channels=[40, 112], enhance=[False, False]
    ),
    neck=dict(in_channels=[40, 112]),
    bbox_head=dict(
        in_channels=[40, 112],
        strides=(8, 16),
        level_weights=(4.0, 1.0),
        anchors=[[(8, 20), (16, 40), (33, 23)], [(32, 80), (80, 60), (110, 200)]],
    ),
)
_base_.train_dataloader.dataset.pipeline[1].update(zoom=(0.55, 1.6))
_base_.train_dataloader.dataset.pipeline[3].update(probs=(0.15, 0.05))
_base_.train_dataloader.dataset.pipeline[4].update(prob=0.3)
_base_.train_dataloader.dataset.pipeline.insert(
    3, dict(type="RandomColour", images=[1], exposure=1.5, gamma=1.5)
)
train_dataloader = dict(batch_size=4)
optim_wrapper = dict(
    optimizer=dict(lr=2e-3), paramwise_cfg=dict(custom_keys={"backbone.streams": dict(lr_mult=0.5)})
)
train_cfg = dict(max_iters=2500, val_interval=2500)
