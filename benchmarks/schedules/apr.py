"""`apr_sbu`'s model, loss and optimiser at 128x128, in a run that one CPU core can finish."""

_base_ = "../../configs/apr/apr_sbu.py"
model = dict(test_cfg=dict(size=(128, 128)))
pipeline = [
    dict(type="LoadSample"),
    dict(type="RandomWarp", size=(128, 128), flip=0.5),
    dict(type="PackSample"),
]
train_dataloader = dict(dataset=dict(pipeline=pipeline, val_fraction=0.2))
val_dataloader = dict(dataset=dict(val_fraction=0.2))
train_cfg = dict(max_iters=150, val_interval=150)
default_hooks = dict(logger=dict(interval=10))
