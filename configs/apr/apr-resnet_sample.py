"""Stage one of apr_sample.py: the ResNet and the head alone, which train six times faster."""

_base_ = [
    "../_base_/models/apr_r50.py",
    "../_base_/datasets/shadow_sample.py",
    "../_base_/schedules/adamw.py",
    "../_base_/default_runtime.py",
]
# The head sees stride 32 alone, so a larger input gives it a finer grid.
model = dict(
    backbone=dict(parallel=False, attention=None, dense=False), test_cfg=dict(size=(384, 384))
)
_base_.train_dataloader.dataset.pipeline[1].update(
    size=(224, 224), fit=(384, 384), zoom=(0.55, 1.2)
)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.2))))
train_cfg = dict(max_iters=1000)
default_hooks = dict(checkpoint=dict(save_best="BER", rule="less"))
