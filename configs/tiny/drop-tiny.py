"""Three stages of ConvNeXt-Atto, and a learned comparison of the two frames.

The starter was also given photos in `train_dataloader.dataset.textures`; see its card.
"""

_base_ = "../_base_/schedules/drops_short.py"
model = dict(
    type="SiameseSegmentor",
    backbone=dict(
        type="mmpretrain.TIMMBackbone",
        model_name="convnext_atto.d2_in1k",
        features_only=True,
        pretrained=True,
        out_indices=(0, 1, 2),
    ),
    decoder=dict(type="PyramidNeck", in_channels=[40, 80, 160], widths=(48, 32)),
    decode_head=dict(type="ComparisonHead", channels=32),
    # 0.7 is the best on validation pairs with one object at most. 0.3 finds unfamiliar objects.
    test_cfg=dict(size=(480, 320), threshold=0.7, alarm_threshold=0.3),
)
_base_.train_dataloader.dataset.pipeline[1].update(rotate=30, zoom=(0.4, 1.5))
_base_.train_dataloader.dataset.pipeline[2].update(
    count=(1, 4), side=(12, 64), chances=(0.7, 0.15, 0.15), scenery_prob=0.85, avoid_traffic=True
)
_base_.train_dataloader.dataset.pipeline[3].update(pixels=16, prob=0.4)
_base_.train_dataloader.dataset.pipeline.insert(
    3, dict(type="PasteTraffic", count=(1, 4), side=(16, 88), people=0.15, rendered=0.65)
)
train_dataloader = dict(batch_size=4)
optim_wrapper = dict(
    optimizer=dict(lr=3e-3), paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.15)))
)
train_cfg = dict(max_iters=11000, val_interval=11000)
