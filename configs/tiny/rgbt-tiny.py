"""The first stages of a MobileNetV3 for each camera, and a three-level head."""

_base_ = [
    "../_base_/datasets/rgbt_mix.py",
    "../_base_/schedules/starters.py",
    "../_base_/detection_runtime.py",
]
mobilenet = dict(
    type="mmpretrain.TIMMBackbone",
    model_name="mobilenetv3_large_100.ra_in1k",
    features_only=True,
    pretrained=True,
    out_indices=(2, 3),
    feature_cls="fx",
)
third_level = dict(
    type="ChannelMapper",
    out_channels=64,
    kernel_size=1,
    norm_cfg=dict(type="BN"),
    num_outs=3,
)
model = dict(
    type="RGBTDetector",
    backbone=dict(
        type="TwoStreamBackbone",
        stream=mobilenet,
        enhance=[False, False],
        fusion=dict(type="SumFusion"),
    ),
    neck=[third_level, dict(type="PathAggregationNeck")],
    bbox_head=dict(
        type="AnchorYOLOHead",
        anchors=[
            [(7, 17), (14, 36), (30, 21)],
            [(26, 66), (62, 45), (48, 120)],
            [(90, 220), (150, 105), (230, 300)],
        ],
        # A crop holds a few objects, where the method's mosaics hold dozens.
        object_weight=3.0,
        score_lone_class=True,
    ),
    # F1 on the held-out images is best near this threshold.
    test_cfg=dict(size=(640, 512), threshold=0.4, classes=["person", "bicycle", "car"]),
)
# The first layers find only edges, and their backward pass would be a third of a step.
frozen = {
    f"graph_module.{x}": dict(lr_mult=0) for x in ("conv_stem", "bn1", "blocks.0", "blocks.1")
}
# `rgbt-small` writes these labels. The card gives the command.
taught = dict(
    name="model-labelled",
    visible="more/mixed/visible",
    thermal="more/mixed/infrared",
    annotations="mixed-predicted/labels",
    split_by="file",
    repeat=2,
)
train_dataloader = dict(dataset=dict(sources=[*_base_.sources, taught]))
optim_wrapper = dict(
    optimizer=dict(lr=3e-3),
    paramwise_cfg=dict(custom_keys=dict(frozen, streams=dict(lr_mult=0.15))),
    clip_grad=dict(max_norm=10),
)
train_cfg = dict(max_iters=7500, val_interval=2500)
default_hooks = dict(checkpoint=dict(interval=250, save_best="person_AP50"))
