"""Questa's own spellings of names, types, values and messages."""
