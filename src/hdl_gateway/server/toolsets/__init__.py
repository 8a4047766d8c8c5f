"""One module per toolset, each with a `toolset`. They import nothing heavy at the top."""

# The job tools are always on.
TOOLSETS = ("vcc", "vunit", "wave", "design", "synth")
