"""The model of apr_sbu.py, with a recipe for a few dozen photos and a few minutes of CPU."""

_base_ = [
    "../_base_/models/apr_r50.py",
    "../_base_/datasets/shadow_sample.py",
    "../_base_/schedules/adamw.py",
    "../_base_/default_runtime.py",
]
# The head sees stride 32 alone, so a larger input gives it a finer grid.
model = dict(test_cfg=dict(size=(352, 352)))
_base_.train_dataloader.dataset.pipeline[1].update(fit=(352, 352), zoom=(0.6, 1.3))

# Adam moves every weight alike, so layers with a very wide input need a lower rate.
optim_wrapper = dict(
    paramwise_cfg=dict(
        custom_keys={
            "backbone": dict(lr_mult=0.2),
            "backbone.reductions": dict(lr_mult=0.005),
            "backbone.links": dict(lr_mult=0.02),
            "channel_gate": dict(lr_mult=0.05),
        }
    )
)
train_cfg = dict(max_iters=240)
default_hooks = dict(checkpoint=dict(save_best="BER", rule="less"))
