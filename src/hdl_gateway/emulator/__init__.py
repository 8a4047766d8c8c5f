"""A stand-in for Questa Visualizer: a VCC server and a Tcl in front of a live GHDL."""
