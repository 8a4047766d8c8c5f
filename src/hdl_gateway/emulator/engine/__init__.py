"""A design that runs in GHDL: its process, the agent in it, and its names and values."""

__all__: list[str] = []
