_base_ = "attention-resunet_sbu.py"
model = dict(backbone=dict(model_name="resnet50.tv_in1k"))
