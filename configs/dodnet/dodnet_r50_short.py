"""The model of dodnet_r50_drops.py with the short recipe."""

_base_ = ["../_base_/models/dodnet_r50.py", "../_base_/schedules/drops_short.py"]
train_cfg = dict(max_iters=200)
