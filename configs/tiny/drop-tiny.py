"""Three stages of ConvNeXt-Atto, and a learned comparison of the two frames."""

_base_ = [
    "../_base_/datasets/drops.py",
    "../_base_/schedules/starters.py",
    "../_base_/default_runtime.py",
]
model = dict(
    type="SiameseSegmentor",
    backbone=dict(
        type="mmpretrain.TIMMBackbone",
        model_name="convnext_atto.d2_in1k",
        features_only=True,
        pretrained=True,
        out_indices=(0, 1, 2),
    ),
    decoder=dict(type="PyramidNeck", widths=(48, 32)),
    decode_head=dict(type="ComparisonHead"),
    # Validation chooses the threshold. Alarms use a lower one, which finds unfamiliar objects.
    # Tiles find small objects in frames larger than 720 pixels.
    test_cfg=dict(size=(480, 320), tile=720, alarm_threshold=0.35),
)
sites = "(cctv_junction|tfl_blackfriars|tfl_piccadillycircus)"
sources = [
    dict(videos="roads/train", objects="objects", repeat=2, optional=True),
    dict(
        videos="more-roads/train", objects="more-objects/train", scene_pattern=sites, optional=True
    ),
]
objects = dict(type="PasteObjects", chances=(0.72, 0.16, 0.12), natural_prob=0.55, scenery_prob=0.7)
light = dict(type="RandomColour", exposure=1.4, gamma=1.4, saturation=1.8, tint=1.1, hue=25)
warp = dict(type="RandomWarp", fit=(480, 320), zoom=(0.55, 1.8), stretch=1.3, rotate=20, focus=0.85)
train_pipeline = [
    dict(type="LoadVideoPair", far_prob=0.5),
    dict(warp, size=(160, 160)),
    # Large objects are rarer, or their pixels would drown the small ones in the loss.
    dict(objects, prob=0.25, count=(1, 1), side=(48, 170)),
    dict(objects, count=(0, 1), side=(14, 56)),
    dict(objects, count=(1, 4), side=(10, 48), avoid_traffic=True),
    dict(type="PasteTraffic", count=(1, 3), side=(14, 110), people=0.17, rendered=0.3),
    dict(type="ShiftImage", pixels=16, prob=0.3),
    dict(type="PassingShadow", prob=0.07),
    dict(light, shared=True),
    dict(type="RandomColour", exposure=1.25, gamma=1.15, tint=1.04, prob=0.25),
    dict(type="RandomFog", prob=0.06, shared=True),
    dict(type="RandomFog", prob=0.02),
    dict(type="RandomRain", prob=0.04),
    dict(type="RandomBlur", prob=0.3, shared=True),
    dict(type="RandomBlur", prob=0.05),
    dict(type="RandomNoise", prob=0.12),
    dict(type="RandomCompression", prob=0.5),
    dict(type="PackSample"),
]
# Whole frames with one object at most, so that false marks weigh as they do in use.
val_pipeline = [
    dict(type="LoadVideoPair"),
    dict(type="RandomWarp", size=(480, 320), zoom=(1, 1.5)),
    dict(type="PasteObjects", prob=0.8, count=(1, 1), chances=(1, 0, 0), natural_prob=1),
    dict(type="RandomCompression"),
    dict(type="PackSample"),
]
# This seed holds out a road by night, a wet one and a crowded one among its five.
videos = dict(_delete_=True, type="VideoPairDataset", sources=sources, split_seed=2)
train_dataloader = dict(
    batch_size=8, dataset=dict(videos, split="train", max_pairs=7000, pipeline=train_pipeline)
)
val_dataloader = dict(dataset=dict(videos, split="val", max_pairs=160, pipeline=val_pipeline))
# benchmarks/drop_pairs.py writes these.
more_pairs = dict(
    name="more",
    before="more-pairs/A",
    after="more-pairs/B",
    masks="more-pairs/label",
    scenes="more-pairs/sizes.txt",
    optional=True,
)
test_dataloader = dict(dataset=dict(sources=[*_base_.test_dataloader.dataset.sources, more_pairs]))
optim_wrapper = dict(optimizer=dict(lr=3e-3), paramwise_cfg=dict(custom_keys=_base_.convnext_rates))
train_cfg = dict(max_iters=4500, val_interval=1500)
default_hooks = dict(checkpoint=dict(interval=250, save_best="F1"))
