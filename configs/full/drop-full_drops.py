"""ConvNeXt-Tiny on large crops, aimed at DODNet's F1 of 80.8. Not yet run at full size.

Name folders of photos without traffic in `train_dataloader.dataset.textures`.
"""

_base_ = "../tiny/drop-tiny.py"
model = dict(
    backbone=dict(model_name="convnext_tiny.in12k_ft_in1k", drop_path_rate=0.1),
    decoder=dict(in_channels=[96, 192, 384], widths=(128, 64)),
    decode_head=dict(channels=64),
    test_cfg=dict(threshold=None),
)
_base_.train_dataloader.dataset.pipeline[1].update(size=(256, 256))
_base_.train_dataloader.dataset.pipeline[2].update(count=(2, 10))
_base_.train_dataloader.dataset.pipeline[3].update(count=(0, 5))
train_dataloader = dict(batch_size=16, num_workers=8, dataset=dict(max_pairs=6000))
val_dataloader = dict(dataset=dict(max_pairs=400))
optim_wrapper = dict(optimizer=dict(lr=1e-3, weight_decay=0.05))
train_cfg = dict(max_iters=40000, val_interval=2000)
custom_hooks = [dict(type="EMAHook", momentum=0.001, update_buffers=True)]
