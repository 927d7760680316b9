"""Stride 4: three undilated ResNet stages, merged top-down. Sharper than stride 8, and cheaper."""

_base_ = "dodnet_r50_short.py"
model = dict(
    backbone=dict(output_stride=32, out_indices=(1, 2, 3)),
    decoder=dict(type="PyramidNeck", in_channels=[256, 512, 1024], widths=(128, 64)),
    neck=dict(in_channels=64, channels=128),
)
train_cfg = dict(max_iters=1500, val_interval=2000)
