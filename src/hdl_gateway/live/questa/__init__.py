"""Reading Questa's spellings of names, types, values, states and messages."""

__all__ = ["replies"]
