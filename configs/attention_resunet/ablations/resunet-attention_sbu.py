_base_ = "../attention-resunet_sbu.py"
model = dict(decode_head=dict(non_local=False))
