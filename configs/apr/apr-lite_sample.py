"""The model of apr-lite_sbu.py, for a few dozen photos and minutes of CPU."""

_base_ = [
    "../_base_/models/apr-lite_r50.py",
    "../_base_/datasets/shadow_sample.py",
    "../_base_/schedules/adamw.py",
    "../_base_/default_runtime.py",
]
# Adam moves every weight alike, so layers with a very wide input need a lower rate.
rates = {"backbone": 0.2, "backbone.reductions": 0.1, "backbone.links": 0.02, "channel_gate": 0.05}
optim_wrapper = dict(
    paramwise_cfg=dict(custom_keys={key: dict(lr_mult=rate) for key, rate in rates.items()})
)
train_cfg = dict(max_iters=500)
default_hooks = dict(checkpoint=dict(save_best="BER", rule="less"))
