_base_ = "siamese-drn_drops.py"
aspp = dict(
    type="ASPPHead",
    in_channels=2048,
    channels=256,
    dilations=(1, 12, 24, 36),
    num_classes=256,
    norm_cfg=dict(type="BN"),
)
model = dict(decoder=dict(type="HeadAsNeck", head=aspp))
