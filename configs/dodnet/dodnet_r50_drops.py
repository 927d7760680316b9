_base_ = [
    "../_base_/models/dodnet_r50.py",
    "../_base_/datasets/drops.py",
    "../_base_/default_runtime.py",
]
# The paper's 1e-6 suits a sum over the pixels; the losses here are means.
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=0.01, momentum=0.9, weight_decay=1e-4),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))),
    clip_grad=dict(max_norm=1.0),
)
param_scheduler = [dict(type="ExponentialLR", gamma=0.99995, by_epoch=False)]
# 60 epochs of the paper's 1,177 training pairs.
train_cfg = dict(type="SeededTrainLoop", max_iters=70620, val_interval=2000)
default_hooks = dict(checkpoint=dict(save_best="F1", rule="greater"))
