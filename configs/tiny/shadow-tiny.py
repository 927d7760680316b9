"""MobileNetV3 with a light top-down decoder. Not yet trained."""

_base_ = [
    "../_base_/datasets/shadow_sample.py",
    "../_base_/schedules/adamw.py",
    "../_base_/default_runtime.py",
]
model = dict(
    type="ShadowSegmentor",
    backbone=dict(
        type="mmpretrain.TIMMBackbone",
        model_name="mobilenetv3_large_100.ra_in1k",
        features_only=True,
        pretrained=True,
    ),
    neck=dict(type="PyramidNeck", in_channels=[16, 24, 40, 112, 960], widths=(96, 48, 32, 16)),
    decode_head=dict(
        type="PixelHead", channels=16, loss_decode=dict(type="BalancedBCELoss", positive_weight=0.6)
    ),
    test_cfg=dict(size=(256, 256)),
)
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(
    optimizer=dict(lr=2e-3), paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.4)))
)
train_cfg = dict(max_iters=2000)
default_hooks = dict(checkpoint=dict(save_best="BER", rule="less"))
