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
    dict(type="CastShadows", prob=0.55, decoy_prob=0.4),
    dict(type="RandomColour", exposure=1.45, gamma=1.3, saturation=1.4, tint=1.08, hue=15),
    dict(type="PackSample"),
]
train_dataloader = dict(dataset=dict(sources=sample_sources, pipeline=sample_pipeline))
# Four photos are too few to choose a threshold by, so each is seen in twelve seeded forms.
held_out = dict(
    type="ShadowDataset",
    sources=sample_sources,
    split="val",
    pipeline=[
        dict(type="LoadSample"),
        dict(type="RandomWarp", size=(256, 256), zoom=(1, 1.3)),
        *sample_pipeline[2:],
    ],
)
val_dataloader = dict(dataset=dict(_delete_=True, type="RepeatDataset", times=12, dataset=held_out))
