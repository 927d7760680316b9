_base_ = "../rgbt-yolov5s_kaist.py"
model = dict(backbone=dict(enhance=[False, True, True]))
