"""The ResNet-50 variant, with a recipe for a few dozen photos and a few minutes of CPU."""

_base_ = [
    "../_base_/models/attention_resunet.py",
    "../_base_/datasets/shadow_sample.py",
    "../_base_/schedules/adamw.py",
    "../_base_/default_runtime.py",
]
model = dict(backbone=dict(model_name="resnet50.tv_in1k"))
optim_wrapper = dict(
    optimizer=dict(lr=5e-4), paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.3)))
)
train_cfg = dict(max_iters=260)
default_hooks = dict(checkpoint=dict(save_best="BER", rule="less"))
