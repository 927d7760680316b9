"""Metrics as plain NumPy functions. Only `metrics` wraps them for mmengine."""
