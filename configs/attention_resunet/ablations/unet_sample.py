"""The model of unet_sbu.py with the recipe of resunet-r50_sample.py."""

_base_ = "../resunet-r50_sample.py"
model = dict(
    backbone=dict(_delete_=True, type="PlainEncoder", widths=(64, 128, 256, 512, 1024)),
    decode_head=dict(in_channels=[64, 128, 256, 512, 1024], widths=(512, 256, 128, 64), scale=1),
)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=1))))
