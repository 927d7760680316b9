"""Half a MobileNetV3, and a learned comparison of the two frames. Not yet trained."""

_base_ = "../_base_/schedules/drops_short.py"
model = dict(
    type="SiameseSegmentor",
    backbone=dict(
        type="mmpretrain.TIMMBackbone",
        model_name="mobilenetv3_large_100.ra_in1k",
        features_only=True,
        pretrained=True,
        out_indices=(1, 2, 3),
        feature_cls="fx",
    ),
    decoder=dict(type="PyramidNeck", in_channels=[24, 40, 112], widths=(48, 32)),
    decode_head=dict(type="ComparisonHead", channels=32),
    freeze_norm=False,
    test_cfg=dict(size=(480, 320)),
)
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(
    optimizer=dict(lr=2e-3), paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.4)))
)
train_cfg = dict(max_iters=3000)
