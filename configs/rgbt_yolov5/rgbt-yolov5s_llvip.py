_base_ = [
    "../_base_/models/rgbt_yolov5s.py",
    "../_base_/datasets/rgbt.py",
    "../_base_/schedules/rgbt_sgd.py",
]
llvip = {
    split: dict(
        type="RGBTDataset",
        visible=f"LLVIP/visible/{split}",
        thermal=f"LLVIP/infrared/{split}",
        annotations="LLVIP/Annotations",
        box_format="voc",
        classes=["person"],
        url="https://bupt-ai-cz.github.io/LLVIP/",
    )
    for split in ("train", "test")
}
train_dataloader = dict(dataset=llvip["train"])
val_dataloader = dict(dataset=llvip["train"])
test_dataloader = dict(dataset=llvip["test"])
