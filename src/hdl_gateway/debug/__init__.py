"""Joins a failed test to its source, its waveform and a live simulation."""
