"""A stand-in for Questa Visualizer: a VCC server and a Tcl in front of a live GHDL.

`main` starts a `session`, which `server` offers over VCC. `commands` are the Tcl commands, `tcl`
the interpreter and Questa's conventions, `compile` the libraries, and `engine` the running design.
The main thread owns Tcl and runs one command at a time; a second thread owns the sockets.
"""

__all__ = ["main", "settings"]
