"""`dodnet_r50_drops` on crops of frames, in a run that one CPU core can finish."""

_base_ = "../../configs/dodnet/dodnet_r50_drops.py"
pipeline = [
    dict(type="LoadVideoPair"),
    dict(type="RandomWarp", size=(256, 160), fit=(480, 320), flip=0),
    dict(type="PasteObjects", count=(3, 7)),
    *_base_.paper_pipeline[3:],
]
train_dataloader = dict(dataset=dict(pipeline=pipeline))
val_dataloader = dict(dataset=dict(max_pairs=16))
# The loss is a sum, and has 640 terms of 2,400. This keeps the steps as long as the paper's.
optim_wrapper = dict(optimizer=dict(lr=3.75 * _base_.optim_wrapper.optimizer.lr))
train_cfg = dict(max_iters=600, val_interval=300)
