"""Two ConvNeXt-Tiny streams, aimed at TFDet's miss rate of 4.47. Not yet run at full size."""

_base_ = "../rgbt_yolov5/rgbt-yolov5s_kaist.py"
convnext = dict(
    type="mmpretrain.TIMMBackbone",
    model_name="convnext_tiny.in12k_ft_in1k",
    features_only=True,
    pretrained=True,
    out_indices=(1, 2, 3),
    drop_path_rate=0.2,
)
widths = [192, 384, 768]
model = dict(
    data_preprocessor=dict(_delete_=True, type="PairNormalizer"),
    backbone=dict(stream=dict(_delete_=True, **convnext), channels=widths, enhance=[False] * 3),
    neck=dict(in_channels=widths),
    bbox_head=dict(
        in_channels=widths,
        # KAIST's pedestrians are about 0.41 times as wide as they are tall.
        anchors=[
            [(11, 27), (15, 37), (19, 47)],
            [(24, 58), (30, 73), (38, 93)],
            [(49, 120), (66, 160), (94, 230)],
        ],
    ),
)
_base_.train_dataloader.dataset.pipeline[3].update(probs=(0.1, 0.1))
_base_.train_dataloader.dataset.pipeline[4].update(prob=0.3)
optim_wrapper = dict(
    _delete_=True,
    optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys={"backbone.streams": dict(lr_mult=0.1)}),
    clip_grad=dict(max_norm=10),
)
train_cfg = dict(max_iters=20000, val_interval=1000)
custom_hooks = [dict(type="EMAHook", momentum=0.001, update_buffers=True)]
