"""One module per toolset, each with a `toolset`. They import nothing heavy at the top."""

__all__ = ["TOOLSETS", "synth"]

# The job tools are always on.
TOOLSETS = ("vcc", "vunit", "wave", "design", "synth")
