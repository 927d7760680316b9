"""The ResNet-50 variant, for a few dozen photos and minutes of CPU.

Its attention starts as the identity, so it goes on from where resunet-r50_sample.py ends.
"""

_base_ = "resunet-r50_sample.py"
load_from = "work_dirs/resunet-r50_sample/best.pth"
model = dict(decode_head=dict(non_local=True, attention=True))
# It ends nearer to real photos: whole views, and few decoys.
_base_.train_dataloader.dataset.pipeline[1].update(zoom=(0.72, 0.9), rotate=5, vertical_flip=0)
_base_.train_dataloader.dataset.pipeline[2].update(prob=0.4, decoy_prob=0.15)
new_layers = dict(generators=dict(lr_mult=5), non_local=dict(lr_mult=5))
optim_wrapper = dict(optimizer=dict(lr=2e-4), paramwise_cfg=dict(custom_keys=new_layers))
train_cfg = dict(max_iters=100)
