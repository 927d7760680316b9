"""Overlays, curves and reports. Nothing here imports torch."""
