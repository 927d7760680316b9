"""Predictors, speed-ups, export and the video monitor."""
