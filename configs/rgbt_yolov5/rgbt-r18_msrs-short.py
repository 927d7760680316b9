"""Two ImageNet ResNet-18 streams in place of CSPDarknet."""

_base_ = "rgbt-yolov5s_msrs-short.py"
resnet = dict(
    type="mmpretrain.TIMMBackbone",
    model_name="resnet18.tv_in1k",
    features_only=True,
    pretrained=True,
    out_indices=(2, 3, 4),
)
model = dict(
    data_preprocessor=dict(_delete_=True, type="PairNormalizer"),
    backbone=dict(stream=dict(_delete_=True, **resnet)),
)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys={"backbone.streams": dict(lr_mult=0.3)}))
