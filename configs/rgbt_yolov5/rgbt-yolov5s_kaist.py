_base_ = [
    "../_base_/models/rgbt_yolov5s.py",
    "../_base_/datasets/rgbt.py",
    "../_base_/schedules/rgbt_sgd.py",
]
train_dataloader = dict(dataset=dict(type="KAISTDataset", image_set="train-all-02.txt"))
val_dataloader = dict(dataset=dict(type="KAISTDataset", image_set="train-all-02.txt"))
# Published figures use the improved test annotations, not the original XML.
test_dataloader = dict(
    dataset=dict(
        type="KAISTDataset", image_set="test-all-20.txt", annotations="KAIST_annotation.json"
    )
)
test_evaluator = [dict(type="MissRateMetric", protocol="kaist"), dict(type="BoxAPMetric")]
