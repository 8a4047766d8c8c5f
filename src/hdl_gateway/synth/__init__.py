"""Synthesis with GHDL and Yosys: checks, resource estimates, proofs and schematics."""

__all__ = ["estimate", "replies", "service", "settings"]
