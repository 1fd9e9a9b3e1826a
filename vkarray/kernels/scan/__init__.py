"""Scans along an axis, and folds of segments."""
