_base_ = "dodnet-unsupervised_drops.py"
model = dict(neck=dict(gate="cbam"))
