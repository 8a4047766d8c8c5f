"""What is particular to GHDL: finding it, its command lines and output, and its insides."""

__all__ = [
    "command",
    "installation",
    "libghdl",
    "library_index",
    "output",
    "overlay",
    "rejections",
    "runtime",
    "trials",
]
