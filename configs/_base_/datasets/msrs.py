"""MSRS with YOLO labels. Validation is cut from train; the folder named val is the test set."""

_base_ = "rgbt.py"
msrs = {
    split: dict(
        type="RGBTDataset",
        visible=f"msrs/{split}/visible",
        thermal=f"msrs/{split}/infrared",
        annotations=f"msrs/{split}/labels",
        box_format="yolo",
        classes=["person", "bicycle", "car"],
        scenes=dict(day="D$", night="N$"),
        url="https://github.com/Linfeng-Tang/MSRS",
    )
    for split in ("train", "val")
}
train_dataloader = dict(dataset=dict(msrs["train"], val_fraction=0.1))
val_dataloader = dict(dataset=dict(msrs["train"], val_fraction=0.1))
test_dataloader = dict(dataset=msrs["val"])
