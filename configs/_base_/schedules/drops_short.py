"""AdamW on small crops, for minutes of CPU instead of hours of GPU."""

_base_ = ["../datasets/drops.py", "adamw.py", "../default_runtime.py"]

_base_.train_dataloader.dataset.pipeline[1].update(size=(128, 128))
_base_.train_dataloader.dataset.pipeline[2].update(count=(0, 4))
train_dataloader = dict(batch_size=4)
optim_wrapper = dict(
    paramwise_cfg=dict(custom_keys={"backbone": dict(lr_mult=0.1), "gate.mix.1": dict(lr_mult=10)}),
    clip_grad=dict(max_norm=1.0),
)
default_hooks = dict(checkpoint=dict(save_best="F1", rule="greater"))
