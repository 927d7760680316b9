"""A frozen DINOv2-small with low-rank updates, beside two stages of ConvNeXt-Atto for the edges."""

_base_ = "../tiny/drop-tiny.py"
model = dict(
    backbone=dict(
        _delete_=True,
        type="DINOv2Pyramid",
        detail=dict(_base_.model.backbone, out_indices=(0, 1)),
        tuned_blocks=8,
    ),
    decoder=dict(widths=(96, 48)),
    # The backbone's batch norms are new, and must learn their statistics.
    freeze_norm=False,
)
rates = dict(_delete_=True, custom_keys=_base_.dinov2_rates)
optim_wrapper = dict(optimizer=dict(lr=2e-3, weight_decay=0.02), paramwise_cfg=rates)
train_dataloader = dict(batch_size=4)
train_cfg = dict(max_iters=3600, val_interval=3600)
default_hooks = dict(checkpoint=dict(interval=200))
