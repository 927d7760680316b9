"""Trained with a dead camera in 30% of samples, and misaligned cameras in half."""

_base_ = "rgbt-r18_msrs-short.py"
_base_.train_dataloader.dataset.pipeline[3].update(probs=(0.15, 0.15))
_base_.train_dataloader.dataset.pipeline[4].update(prob=0.5)
