"""Reads a design's model out of libghdl. It runs as a process of its own: see `__main__`.

`hierarchy` walks the elaborated instances. For each piece of source that it meets, `statements`
walks the syntax tree once, into the procedures that it calls too, and `names` turns each name into
the declaration that it starts from and the steps from there. Only those steps are then worked out
for each instance.
"""

__all__ = ["protocol"]
