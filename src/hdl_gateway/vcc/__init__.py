"""The VCC channel of Questa Visualizer: its frames, a connection, Tcl quoting and errors."""

__all__ = ["client", "protocol", "refusals", "tcl"]
