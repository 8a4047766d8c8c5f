"""Simulation time, logic, types, values, signal paths and diagnostics. No I/O, and no numpy."""

__all__ = ["diagnostics", "logic", "paths", "spelling", "time", "types", "values"]
