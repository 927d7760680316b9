_base_ = "../apr_sbu.py"
model = dict(backbone=dict(dense=False))
