_base_ = "siamese-drn_drops.py"
vgg = dict(
    type="mmpretrain.TIMMBackbone", model_name="vgg16.tv_in1k", features_only=True, pretrained=True
)
fcn = dict(
    type="FCNHead",
    in_channels=[512, 512, 512],
    in_index=[0, 1, 2],
    input_transform="resize_concat",
    channels=256,
    num_classes=256,
    norm_cfg=dict(type="BN"),
)
model = dict(
    backbone=dict(_delete_=True, **vgg, out_indices=(3, 4, 5)),
    decoder=dict(type="HeadAsNeck", head=fcn),
)
