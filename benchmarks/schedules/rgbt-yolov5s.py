"""The detector and its paper's optimiser on crops of MSRS, in a run that one core can finish."""

_base_ = "../../configs/rgbt_yolov5/rgbt-yolov5s_msrs.py"
model = dict(test_cfg=dict(size=(320, 256)))
pipeline = [
    dict(type="LoadSample"),
    dict(type="RandomWarp", size=(128, 128), fit=(320, 256), keep_ratio=True, focus=1.0),
    dict(type="PackSample"),
]
train_dataloader = dict(batch_size=16, dataset=dict(pipeline=pipeline))
param_scheduler = [dict(_base_.param_scheduler[0], end=100), _base_.param_scheduler[1]]
train_cfg = dict(max_iters=1200, val_interval=400)
