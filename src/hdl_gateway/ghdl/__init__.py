"""What is particular to GHDL."""
