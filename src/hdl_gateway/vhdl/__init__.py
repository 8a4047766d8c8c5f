"""VHDL as text: its source, its syntax, and edits that keep its lines."""
