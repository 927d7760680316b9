_base_ = "frame-difference_drops.py"
model = dict(method="gmm", test_cfg=dict(threshold=0.5))
