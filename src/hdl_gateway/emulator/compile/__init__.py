"""Libraries as scripts see them, and their analysis by GHDL."""
