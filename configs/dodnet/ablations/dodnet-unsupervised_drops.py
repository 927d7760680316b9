_base_ = "../dodnet_r50_drops.py"
model = dict(decode_head=dict(mask_weight=0))
