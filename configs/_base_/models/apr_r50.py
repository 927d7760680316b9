model = dict(
    type="ShadowSegmentor",
    backbone=dict(
        type="APR",
        resnet=dict(
            type="mmpretrain.TIMMBackbone",
            model_name="resnet50.tv_in1k",
            features_only=True,
            pretrained=True,
        ),
    ),
    decode_head=dict(
        type="APRHead",
        in_index=[3],
        # The weight brings it to the size of the cross entropy that the schedule's rate is for.
        loss_decode=dict(type="BinaryFocalLoss", alpha=0.25, gamma=2.0, loss_weight=20.0),
    ),
    # With no threshold here, validation chooses one and the checkpoint keeps it.
    test_cfg=dict(size=(256, 256)),
)
