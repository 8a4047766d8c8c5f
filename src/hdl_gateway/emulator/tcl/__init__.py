"""Tcl and Questa's conventions for scripts: handlers, options, settings and paths."""

__all__: list[str] = []
