"""A lighter variant: ResNet-50, and a narrower decoder."""

_base_ = "attention-resunet_sbu.py"
model = dict(
    backbone=dict(model_name="resnet50.tv_in1k"), decode_head=dict(widths=(256, 128, 64, 64))
)
