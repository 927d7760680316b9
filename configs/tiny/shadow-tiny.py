"""ConvNeXt-Atto with a light top-down decoder."""

_base_ = [
    "../_base_/datasets/sbu.py",
    "../_base_/schedules/starters.py",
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
    neck=dict(type="PyramidNeck", widths=(96, 64, 32)),
    decode_head=dict(
        type="PixelHead",
        upscale=2,
        loss_decode=dict(type="BalancedBCELoss", positive_weight=0.7),
    ),
    test_cfg=dict(size=(256, 256), threshold=0.5),
)
sbu = "SBU-shadow/SBUTrain4KRecoveredSmall"
# Photos with neighbouring numbers can show one street, so they are held out in tens.
photos = dict(images="photos/images", masks="photos/masks", scene_pattern=r"(.+_\d\d)")
strokes = dict(name="strokes", value_map=[(0, 0), (128, 255), (255, 1)])
sources = [
    dict(photos, name="photos", pattern="^(?!paving)"),
    dict(photos, name="paving", pattern="^paving", repeat=5),
    dict(
        name="SBU",
        images=f"{sbu}/ShadowImages",
        masks=f"{sbu}/ShadowMasks",
        repeat=9,
        split_by="file",
    ),
    dict(name="UIUC", images="uiuc/images", masks="uiuc/masks", repeat=6, split_by="file"),
    dict(
        strokes,
        images="strokes/train/images",
        masks="strokes/train/strokes",
        scene_pattern=r"(h\d+)",
        repeat=7,
    ),
]
loading = [dict(type="LoadSample"), dict(type="SpreadStrokes")]
warp = dict(type="RandomWarp", zoom=(0.72, 1.5), stretch=1.3, rotate=15, vertical_flip=0.1)
augmentation = [
    dict(
        type="CastShadows",
        prob=0.25,
        decoy_prob=0.12,
        brightness=(0.2, 0.84),
        borrow_prob=0.3,
        object_prob=0.04,
        soft_prob=0.4,
        coloured_prob=0.15,
        recolour=dict(exposure=1.3, saturation=2.0, hue=90),
    ),
    dict(type="RandomColour", exposure=1.45, gamma=1.3, saturation=1.4, tint=1.08, hue=15),
    dict(type="BlackBorder", prob=0.07),
]
train_pipeline = [
    *loading,
    dict(warp, size=(192, 192), fit=(256, 256)),
    *augmentation,
    dict(type="PackSample"),
]
train_dataloader = dict(batch_size=8, dataset=dict(sources=sources, pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(sources=sources))
test_strokes = dict(strokes, images="strokes/test/images", masks="strokes/test/strokes")
test_dataloader = dict(dataset=dict(sources=[*_base_.test_sources, test_strokes]))
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=_base_.convnext_rates))
train_cfg = dict(max_iters=5500, val_interval=1000)
default_hooks = dict(checkpoint=dict(interval=250, save_best="BER", rule="less"))
