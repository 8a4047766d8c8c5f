"""What every part needs, and nothing that knows VHDL."""
