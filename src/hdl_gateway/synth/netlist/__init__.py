"""GHDL's netlist of a design, with the design's own names, and as Verilog."""

__all__: list[str] = []
