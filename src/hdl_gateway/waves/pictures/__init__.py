"""Timing diagrams, and views for GTKWave."""
