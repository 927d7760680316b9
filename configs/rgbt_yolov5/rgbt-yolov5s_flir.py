_base_ = [
    "../_base_/models/rgbt_yolov5s.py",
    "../_base_/datasets/rgbt.py",
    "../_base_/schedules/rgbt_sgd.py",
]
model = dict(test_cfg=dict(classes=["person", "car", "bicycle"]))
flir = {
    split: dict(
        type="RGBTDataset",
        visible=f"flir/{split}_imgs/vis_imgs",
        thermal=f"flir/{split}_imgs/ir_imgs",
        annotations=f"flir/annotations/{split}.json",
        box_format="coco",
        classes=["person", "car", "bicycle"],
        ignore_classes=["dog"],
    )
    for split in ("train", "val")
}
train_dataloader = dict(dataset=flir["train"])
val_dataloader = dict(dataset=flir["train"])
test_dataloader = dict(dataset=flir["val"])
