"""Timing diagrams, and views for GTKWave."""

__all__ = ["diagram", "folder"]
