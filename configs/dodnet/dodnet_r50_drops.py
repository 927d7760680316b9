"""The paper: its loss, its optimiser, its batch of one on one process, and its augmentation."""

_base_ = [
    "../_base_/models/dodnet_r50.py",
    "../_base_/datasets/drops.py",
    "../_base_/schedules/dodnet_sgd.py",
    "../_base_/default_runtime.py",
]
paper_pipeline = [
    dict(type="LoadVideoPair"),
    dict(type="RandomWarp", size=(480, 320), flip=0),
    # With few objects, the unweighted loss is soonest lowered by making every distance 0.
    dict(type="PasteObjects", count=(11, 26)),
    dict(type="RandomBlur", prob=0.3),
    dict(type="RandomNoise", prob=0.3),
    dict(type="PackSample"),
]
train_dataloader = dict(dataset=dict(pipeline=paper_pipeline))
val_dataloader = test_dataloader = dict(batch_size=8)
default_hooks = dict(checkpoint=dict(save_best="F1", rule="greater"))
