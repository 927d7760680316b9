"""A few dozen photos, from SBU and UIUC, stretched by strong augmentation and rendered shadows."""

_base_ = "sbu.py"

sample_sources = [
    *_base_.train_sources,
    dict(name="UIUC", images="uiuc/images", masks="uiuc/masks"),
]
sample_pipeline = [
    dict(type="LoadSample", cache=True),
    dict(
        type="RandomWarp",
        size=(192, 192),
        fit=(256, 256),
        zoom=(0.75, 1.5),
        stretch=1.3,
        rotate=20,
        vertical_flip=0.2,
    ),
    dict(type="CastShadows", prob=0.5, decoy_prob=0.2),
    dict(type="RandomColour", exposure=1.3, gamma=1.3, saturation=1.4, tint=1.08, hue=15),
    dict(type="PackSample"),
]
train_dataloader = dict(dataset=dict(sources=sample_sources, pipeline=sample_pipeline))
val_dataloader = dict(dataset=dict(sources=sample_sources))
