_base_ = [
    "../_base_/models/rgbt_yolov5s.py",
    "../_base_/datasets/msrs.py",
    "../_base_/schedules/rgbt_sgd.py",
]
model = dict(test_cfg=dict(classes=["person", "bicycle", "car"]))
