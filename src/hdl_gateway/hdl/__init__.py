"""Simulation time, values, signal paths and diagnostics. No I/O."""
