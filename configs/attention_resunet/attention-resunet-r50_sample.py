"""The ResNet-50 variant, for a few dozen photos and minutes of CPU.

Its attention starts as the identity, so it goes on from where resunet-r50_sample.py ends.
"""

_base_ = "resunet-r50_sample.py"
load_from = "work_dirs/resunet-r50_sample/best.pth"
model = dict(decode_head=dict(non_local=True, attention=True))
new_layers = dict(generators=dict(lr_mult=20), non_local=dict(lr_mult=20))
optim_wrapper = dict(optimizer=dict(lr=5e-5), paramwise_cfg=dict(custom_keys=new_layers))
train_cfg = dict(max_iters=40)
