_base_ = [
    "../_base_/models/apr-lite_r50.py",
    "../_base_/datasets/sbu.py",
    "../_base_/schedules/sgd_10k.py",
    "../_base_/default_runtime.py",
]
default_hooks = dict(checkpoint=dict(save_best="BER", rule="less"))
