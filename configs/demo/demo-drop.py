"""A small DODNet from scratch, on the rendered roads that `mmshadow demo drop` writes."""

_base_ = "../_base_/schedules/drops_short.py"
model = dict(
    type="SiameseSegmentor",
    backbone=dict(
        type="mmpretrain.TIMMBackbone",
        model_name="resnet10t",
        channels=(32, 48, 64, 96),
        features_only=True,
        out_indices=(1, 2, 3),
    ),
    decoder=dict(type="PyramidNeck", in_channels=[32, 48, 64], widths=(48, 32)),
    neck=dict(type="AttentionMaskNeck", in_channels=32, channels=64),
    decode_head=dict(type="DistanceHead", loss_decode=dict(type="PixelContrastiveLoss")),
    freeze_norm=False,
    test_cfg=dict(size=(160, 128)),
)
_base_.train_dataloader.dataset.pipeline[1].update(size=(96, 96), fit=(160, 128), zoom=(0.8, 1.2))
_base_.train_dataloader.dataset.pipeline[2].update(side=(12, 32))
_base_.val_dataloader.dataset.pipeline[1].update(size=(160, 128))
_base_.val_dataloader.dataset.pipeline[2].update(side=(12, 32))
train_dataloader = dict(dataset=dict(objects=None))
val_dataloader = dict(dataset=dict(objects=None))
optim_wrapper = dict(
    optimizer=dict(lr=3e-3), paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=1)))
)
train_cfg = dict(max_iters=700)
