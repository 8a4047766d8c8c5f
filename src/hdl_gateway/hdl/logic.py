"""Nine-valued logic. A vector is a string of `UX01ZWLH-`, leftmost element first."""

from typing import Literal

Radix = Literal["decimal", "unsigned", "binary", "octal", "hexadecimal"]

# In the order of std_ulogic's positions.
LOGIC_VALUES = "UX01ZWLH-"

_STRONG = str.maketrans("LH", "01")
_BITS_PER_DIGIT = {"octal": 3, "hexadecimal": 4}


def to_number(bits: str, *, signed: bool = False) -> int | None:
    """The vector's value, with L and H as 0 and 1; None if it is empty or any bit is unknown."""
    strong = bits.translate(_STRONG)
    if not strong or strong.strip("01"):
        return None
    number = int(strong, 2)
    return number - (1 << len(strong)) if signed and strong[0] == "1" else number


def from_number(number: int, width: int) -> str | None:
    """Two's complement; None if the number fits `width` neither signed nor unsigned."""
    if width < 1 or not -(1 << width - 1) <= number < 1 << width:
        return None
    return format(number & (1 << width) - 1, f"0{width}b")


def format_bits(bits: str, radix: Radix) -> str:
    """A vector in a radix; `decimal` is signed. An unknown bit is never shown as a digit.

    >>> format_bits("1110", "decimal"), format_bits("0010UUUU", "hexadecimal")
    ('-2', '2U')
    """
    if radix == "binary" or not bits:
        return bits
    if size := _BITS_PER_DIGIT.get(radix):
        ends = range((len(bits) - 1) % size + 1, len(bits) + 1, size)
        return "".join(_digits(bits[max(end - size, 0) : end], "X") for end in ends)
    return _digits(bits, "d", signed=radix == "decimal" and len(bits) > 1)


def _digits(bits: str, form: str, *, signed: bool = False) -> str:
    number = to_number(bits, signed=signed)
    if number is None:
        return bits[0] if len(set(bits)) == 1 else "X"
    return format(number, form)
