_base_ = "../apr_sbu.py"
model = dict(backbone=dict(parallel=False, attention=None, dense=False))
