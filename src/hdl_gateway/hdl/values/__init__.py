"""Text to value, and value to text.

`formatting` writes a value. `literals` reads numbers and bit strings, `enumerations` finds a
literal's position, and `typed_literals` says what a literal means for a type. `questa` is the same
in Questa's dialect, whose settings are a `Style`.
"""

__all__ = ["enumerations", "formatting", "literals", "questa", "typed_literals"]
