"""What the starters' schedules share."""

_base_ = "adamw.py"
# A faster backbone forgets what things are. Frozen depthwise filters save a fifth of a step.
convnext_rates = {"backbone": dict(lr_mult=0.05), ".conv_dw.": dict(lr_mult=0)}
dinov2_rates = {
    ".encoder.": dict(lr_mult=0.25),
    ".detail.": dict(lr_mult=0.05),
    ".conv_dw.": dict(lr_mult=0),
}
optim_wrapper = dict(optimizer=dict(lr=2e-3, weight_decay=0.05), clip_grad=dict(max_norm=1.0))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=150, by_epoch=False),
    dict(type="PolyLR", power=0.9, by_epoch=False),
]
