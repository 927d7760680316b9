"""The loaders that every RGB-T data set shares. A config adds each `dataset`'s type and files."""

train_pipeline = [
    dict(type="LoadSample"),
    dict(type="RandomWarp", size=(640, 512), keep_ratio=True, zoom=(0.6, 1.5), mosaic=0.7),
    dict(type="RandomColour", images=[0], exposure=1.4, saturation=1.6, hue=6),
    # Beyond the paper, and off here: a dead camera, and two cameras out of line.
    dict(type="DropImage", probs=(0.0, 0.0)),
    dict(type="ShiftImage", image=0, pixels=8, prob=0.0),
    dict(type="PackSample"),
]
test_pipeline = [dict(type="LoadSample"), dict(type="PackSample")]

train_dataloader = dict(
    batch_size=8,
    num_workers=4,
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(split="train", pipeline=train_pipeline),
)
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(split="val", pipeline=test_pipeline),
)
test_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(test_mode=True, pipeline=test_pipeline),
)
val_evaluator = dict(type="BoxAPMetric")
test_evaluator = [dict(type="BoxAPMetric"), dict(type="MissRateMetric")]
