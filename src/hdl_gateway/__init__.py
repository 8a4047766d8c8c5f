"""A VHDL test bench for AI agents, people and CI."""

__version__ = "0.1.0"
