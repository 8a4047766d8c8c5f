"""What a project is: its paths and settings, its tests, and what they rest on."""

__all__ = ["elaboration", "freshness", "model", "paths", "selection", "settings", "simulators"]
