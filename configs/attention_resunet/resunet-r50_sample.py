"""Stage one of attention-resunet-r50_sample.py: the U-Net steps alone, three times faster."""

_base_ = [
    "../_base_/models/attention_resunet.py",
    "../_base_/datasets/shadow_sample.py",
    "../_base_/schedules/adamw.py",
    "../_base_/default_runtime.py",
]
model = dict(
    backbone=dict(model_name="resnet50.tv_in1k"),
    # 0.85 suits SBU's share of shadow. With rendered shadows there is twice as much.
    decode_head=dict(
        widths=(256, 128, 64, 64),
        non_local=False,
        attention=False,
        loss_decode=dict(positive_weight=0.7),
    ),
    test_cfg=dict(threshold=None),
)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.2))))
train_cfg = dict(max_iters=1100, val_interval=2000)
default_hooks = dict(checkpoint=dict(save_best="BER", rule="less"))
