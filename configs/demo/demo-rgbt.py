"""A small dual-stream YOLOv5 from scratch, on the figures that `mmshadow demo rgbt` writes."""

_base_ = [
    "../_base_/models/rgbt_yolov5s.py",
    "../_base_/datasets/rgbt.py",
    "../_base_/schedules/adamw.py",
    "../_base_/default_runtime.py",
]
default_scope = "mmdet"
widths = [32, 64, 128]
model = dict(
    backbone=dict(stream=dict(widen_factor=0.125), channels=widths),
    neck=dict(in_channels=widths),
    bbox_head=dict(in_channels=widths),
    test_cfg=dict(size=(160, 128)),
)
rendered = {
    split: dict(
        type="RGBTDataset",
        visible=f"{split}/visible",
        thermal=f"{split}/thermal",
        annotations=f"{split}/labels",
        box_format="yolo",
        classes=["person"],
        scenes=dict(day="D$", night="N$"),
    )
    for split in ("train", "test")
}
_base_.train_dataloader.dataset.pipeline[1].update(size=(160, 128), zoom=(0.8, 1.2), mosaic=0.3)
train_dataloader = dict(dataset=rendered["train"])
val_dataloader = dict(dataset=rendered["train"])
test_dataloader = dict(dataset=rendered["test"])
optim_wrapper = dict(optimizer=dict(lr=4e-3))
train_cfg = dict(max_iters=500)
default_hooks = dict(checkpoint=dict(save_best="AP50"))
