"""ConvNeXt-Atto with a light top-down decoder.

The starter was also given streets in `train_dataloader.dataset.shadowless`; see its card.
"""

_base_ = [
    "../_base_/datasets/shadow_sample.py",
    "../_base_/schedules/adamw.py",
    "../_base_/default_runtime.py",
]
model = dict(
    type="ShadowSegmentor",
    backbone=dict(
        type="mmpretrain.TIMMBackbone",
        model_name="convnext_atto.d2_in1k",
        features_only=True,
        pretrained=True,
    ),
    neck=dict(type="PyramidNeck", in_channels=[40, 80, 160, 320], widths=(96, 64, 32)),
    decode_head=dict(
        type="PixelHead",
        channels=32,
        upscale=2,
        loss_decode=dict(type="BalancedBCELoss", positive_weight=0.7),
    ),
    # Chosen on 20 held-out photos, before they joined the training set.
    test_cfg=dict(size=(256, 256), threshold=0.5),
)
_base_.train_dataloader.dataset.pipeline[2].update(
    brightness=(0.18, 0.78),
    borrow_prob=0.3,
    object_prob=0.3,
    recolour=dict(exposure=1.3, saturation=2.0, hue=90),
)
train_dataloader = dict(batch_size=4)
optim_wrapper = dict(
    optimizer=dict(lr=1.5e-3, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.2))),
    clip_grad=dict(max_norm=1.0),
)
train_cfg = dict(max_iters=6000, val_interval=6000)
default_hooks = dict(checkpoint=dict(save_best="BER", rule="less"))
