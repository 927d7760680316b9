"""The model of apr_sbu.py, for a few dozen photos and minutes of CPU.

Its new layers start as the identity, so it goes on from where apr-resnet_sample.py ends.
"""

_base_ = "apr-resnet_sample.py"
load_from = "work_dirs/apr-resnet_sample/best.pth"
model = dict(backbone=dict(parallel=True, attention="conv-cbam", dense=True))
# Adam moves every weight alike, so layers with a very wide input need a lower rate.
optim_wrapper = dict(
    optimizer=dict(lr=2e-4),
    paramwise_cfg=dict(
        custom_keys={
            "backbone.reductions": dict(lr_mult=0.005),
            "backbone.links": dict(lr_mult=0.02),
            "channel_gate": dict(lr_mult=0.05),
        }
    ),
)
train_cfg = dict(max_iters=50)
