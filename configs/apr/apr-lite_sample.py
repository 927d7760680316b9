"""The model of apr-lite_sbu.py, with the recipe of apr_sample.py."""

_base_ = "apr_sample.py"
model = dict(
    backbone=dict(reduction_groups=32, side_slimming=4),
    decode_head=dict(in_channels=[256, 512, 1024, 2048], in_index=[0, 1, 2, 3], widths=(128, 64, 32, 16)),
    test_cfg=dict(size=(256, 256)),
)
_base_.train_dataloader.dataset.pipeline[1].update(fit=(256, 256), zoom=(0.75, 1.5))
train_cfg = dict(max_iters=500)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys={"backbone.reductions": dict(lr_mult=0.1)}))
