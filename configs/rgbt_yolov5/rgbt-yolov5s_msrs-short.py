"""The paper's model, from scratch, with the short recipe."""

_base_ = ["../_base_/models/rgbt_yolov5s.py", "../_base_/schedules/msrs_short.py"]
model = dict(test_cfg=dict(classes=["person", "bicycle", "car"]))
train_cfg = dict(max_iters=300)
