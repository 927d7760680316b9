"""ConvNeXt-Tiny at 416x416, aimed at SDDNet's BER of 2.94 on SBU. Not yet run at full size."""

_base_ = [
    "../_base_/datasets/sbu.py",
    "../_base_/schedules/adamw.py",
    "../_base_/default_runtime.py",
]
model = dict(
    type="ShadowSegmentor",
    backbone=dict(
        type="mmpretrain.TIMMBackbone",
        model_name="convnext_tiny.in12k_ft_in1k",
        features_only=True,
        pretrained=True,
        drop_path_rate=0.2,
    ),
    neck=dict(type="PyramidNeck", in_channels=[96, 192, 384, 768], widths=(256, 128, 64)),
    decode_head=dict(
        type="PixelHead",
        channels=64,
        upscale=4,
        loss_decode=dict(type="BalancedBCELoss", positive_weight=0.8),
    ),
    test_cfg=dict(size=(416, 416), flip=True),
)
# Thousands of real photos need fewer rendered shadows than a few dozen do.
train_pipeline = [
    dict(type="LoadSample"),
    dict(type="RandomWarp", size=(416, 416), zoom=(0.9, 1.5), stretch=1.2, rotate=10),
    dict(type="CastShadows", prob=0.15, decoy_prob=0.1, object_prob=0.1, borrow_prob=0.5),
    dict(type="RandomColour", exposure=1.4, gamma=1.25, saturation=1.3, tint=1.06, hue=10),
    dict(type="PackSample"),
]
train_dataloader = dict(batch_size=8, num_workers=8, dataset=dict(pipeline=train_pipeline))
optim_wrapper = dict(
    optimizer=dict(lr=5e-4, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))),
    clip_grad=dict(max_norm=1.0),
)
custom_hooks = [dict(type="EMAHook", momentum=0.002, update_buffers=True)]
default_hooks = dict(checkpoint=dict(save_best="BER", rule="less"))
