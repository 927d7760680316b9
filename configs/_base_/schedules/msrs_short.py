"""AdamW on small crops around the objects, for minutes of CPU instead of hours of GPU."""

_base_ = ["../datasets/msrs.py", "adamw.py", "../default_runtime.py"]
default_scope = "mmdet"

_base_.train_dataloader.dataset.pipeline[0].update(cache=True)
_base_.train_dataloader.dataset.pipeline[1].update(
    size=(224, 224), fit=(640, 512), zoom=(0.6, 1.3), stretch=1.2, mosaic=0.4, focus=0.8
)
optim_wrapper = dict(clip_grad=dict(max_norm=10))
default_hooks = dict(checkpoint=dict(save_best="person_AP50", rule="greater"))

# Faults at test time, off until --cfg-options turns one on.
faults = [dict(type="DropImage", probs=(0, 0)), dict(type="ShiftImage", pixels=24, prob=0)]
test_dataloader = dict(
    dataset=dict(pipeline=[dict(type="LoadSample"), *faults, dict(type="PackSample")])
)
