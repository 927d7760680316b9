_base_ = "attention-resunet_sbu.py"
istd_url = "https://github.com/DeepInsight-PCALab/ST-CGAN"
istd_train = [
    dict(name="ISTD", images="ISTD/train/train_A", masks="ISTD/train/train_B", url=istd_url)
]
istd_test = [dict(name="ISTD", images="ISTD/test/test_A", masks="ISTD/test/test_B", url=istd_url)]
train_dataloader = dict(dataset=dict(sources=istd_train))
val_dataloader = dict(dataset=dict(sources=istd_train))
test_dataloader = dict(dataset=dict(sources=istd_test))
