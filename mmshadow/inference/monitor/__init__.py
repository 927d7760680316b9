"""One lasting alarm for each object that is dropped in front of a fixed camera."""

from mmshadow.inference.monitor.monitor import Event, Monitor

__all__ = ["Event", "Monitor"]
