custom_imports = dict(imports=["mmshadow.register"])
default_scope = "mmseg"
randomness = dict(seed=0)
sync_bn = "torch"
# On a CPU the network needs the cores, so loaders get one worker for every eight threads.
limit_cpu_workers = True
env_cfg = dict(
    cudnn_benchmark=True, mp_cfg=dict(opencv_num_threads=0), dist_cfg=dict(backend="nccl")
)
visualizer = dict(
    type="Visualizer",
    vis_backends=[dict(type="LocalVisBackend"), dict(type="TensorboardVisBackend")],
)
log_processor = dict(by_epoch=False)
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
    checkpoint=dict(type="SafeCheckpointHook", interval=1000),
    finite_loss=dict(type="FiniteLossHook"),
)
val_cfg = dict(type="TuningValLoop")
test_cfg = dict(type="TestLoop")
