"""VCD and FST, which store flat variables of bits, reals or text."""

__all__: list[str] = []
