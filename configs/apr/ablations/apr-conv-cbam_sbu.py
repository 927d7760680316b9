_base_ = "../apr_sbu.py"
model = dict(backbone=dict(parallel=False, dense=False))
