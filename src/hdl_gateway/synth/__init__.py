"""Synthesis with GHDL and Yosys: checks, resource estimates, proofs and schematics."""
