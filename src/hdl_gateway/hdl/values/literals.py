"""Numbers and bit strings, as people type them and as simulators print them."""

import re

from hdl_gateway.core.errors import GatewayError, LimitError, excerpt
from hdl_gateway.hdl.logic import LOGIC_VALUES, Radix, from_number, to_number

_BASES: dict[Radix, int] = {
    "binary": 2,
    "octal": 8,
    "decimal": 10,
    "unsigned": 10,
    "hexadecimal": 16,
}
_LETTERS = {"B": 2, "O": 8, "D": 10, "U": 10, "H": 16, "X": 16}
_BITS_PER_DIGIT = {2: 1, 8: 3, 16: 4}
_DIGITS = "0123456789ABCDEF"
# Python refuses longer decimals.
_MAX_DECIMAL_DIGITS = 4000

_MAX_SIZE = 2**20

_SIZED = re.compile(
    r"(?P<sign>-?)(?P<size>[0-9]*)'(?P<signed>S?)(?P<rest>[BODUH][^'\s]+)", re.IGNORECASE
)
_FORMS = [
    re.compile(form)
    for form in (
        r"(?P<sign>-?)(?P<base>2|8|10|16)#(?P<digits>[^#]+)#?",
        r"(?P<sign>-?)'(?P<letter>[BODUH])(?P<digits>[^']+)",
        r'(?P<letter>[BODX]?)"(?P<digits>.+)"',
        r"'(?P<digits>.)'",
    )
]
# These are also bit strings or hexadecimal numbers, such as 0X01 and 0B.
_C_FORM = re.compile(r"(?P<sign>-?)0(?P<letter>[xbo])(?P<digits>.+)")


def literal_bits(text: str, width: int, radix: Radix | None = None) -> str:
    """The `width` logic values that a literal stands for. One that does not fit is refused.

    Digits that name no base are read in `radix`. Without one, they are bits if there are exactly
    `width` of them, and otherwise decimal.

    >>> [literal_bits(text, 4) for text in ("0101", "5", "-2", 'x"A"', "2#11", "4'hX")]
    ['0101', '0101', '1110', '1010', '0011', 'XXXX']
    """
    bare = text.strip().replace("_", "")
    is_bit_string = len(bare) == width and not bare.upper().strip(LOGIC_VALUES)
    # On four bits, 0x01 is one; the bits with an X among them are 0X01.
    if is_bit_string and (radix == "binary" or (radix is None and not bare.startswith("0x"))):
        return bare.upper()
    if sized := _sized(bare, text):
        return _fitting(_resized(*sized, width), text, width)
    sign, base, digits = _split(bare, radix)
    is_full = base == 2 and len(digits) == width
    if "#-" in bare and digits[:1] == "-" and digits[1:].isalnum() and not is_full:
        raise GatewayError(
            f"In {excerpt(text)!r}, the - could be a sign or a don't-care. Put a sign first, as "
            f"in -16#3, or give all {width} bits."
        )
    if base == 10 and len(digits) == 1 and digits in LOGIC_VALUES and not digits.isdigit():
        return digits * width
    if not radix and re.fullmatch("0[01]+", bare):
        raise GatewayError(
            f"{excerpt(text)!r} has {len(bare)} bits, but the signal has {width}. "
            f"Give all {width}, or name the base, as in 2#{excerpt(bare, 40)}."
        )
    if sign or base == 10:
        bits = from_number(_number(sign, base, digits, text), width)
    else:
        bits = _fit(_spell(base, digits, text), width)
    return _fitting(bits, text, width)


def literal_integer(text: str, radix: Radix | None = None) -> int:
    """As `literal_bits`, for an integer."""
    bare = text.strip().replace("_", "")
    if not (sized := _sized(bare, text)):
        return _number(*_split(bare, radix), text)
    bits, is_signed, is_negated = sized
    if (number := to_number(bits, signed=is_signed)) is None:
        raise GatewayError(f"{excerpt(text)!r} is not a number, since it has unknown bits.")
    return -number if is_negated else number


def stated_size(text: str) -> int | None:
    """The size of a literal as simulators print it; None for any other text.

    >>> stated_size("8'h2A"), stated_size("2A")
    (8, None)
    """
    match = _SIZED.fullmatch(text)
    return int(match["size"]) if match and 0 < len(match["size"]) < 8 else None


def sized_bits(text: str) -> str | None:
    """The bits of a literal that states its size; None for any other text."""
    return None if (size := stated_size(text)) is None else literal_bits(text, size)


def _sized(bare: str, text: str) -> tuple[str, bool, bool] | None:
    """For a literal like Verilog's -4'shF: its own bits, whether signed, and whether negated."""
    match = _SIZED.fullmatch(bare.upper())
    if not match or not (match["size"] or match["signed"]):
        return None
    if len(match["size"]) > 9 or (size := int(match["size"] or 32)) > _MAX_SIZE:
        raise LimitError(f"The size of {excerpt(text)!r} is over {_MAX_SIZE} bits.")
    sign, base, digits = _split("'" + match["rest"], None)
    if base != 10:
        bits = _fit(_spell(base, digits, text), size)
    elif len(digits) == 1 and digits in LOGIC_VALUES and not digits.isdigit():
        bits = digits * size
    else:
        bits = from_number(_number(sign, base, digits, text), size)
    if match["sign"] and to_number(bits or "0") is None:
        raise _not_a_number(text, base)
    return _fitting(bits, text, size), bool(match["signed"] or sign), bool(match["sign"])


def _resized(bits: str, is_signed: bool, is_negated: bool, width: int) -> str | None:
    """As in Verilog, only a signed literal is extended with its leftmost bit."""
    number = to_number(bits, signed=is_signed)
    if number is not None and (is_negated or number < 0):
        return from_number(-number if is_negated else number, width)
    if len(bits) > width:
        return _fit(bits, width)
    return bits.rjust(width, bits[0] if is_signed and bits else "0")


def _fitting(bits: str | None, text: str, width: int) -> str:
    if bits is None:
        raise GatewayError(f"{excerpt(text)!r} does not fit in {width} bits.")
    return bits


def _split(text: str, radix: Radix | None) -> tuple[str, int, str]:
    """The sign, the base and the digits."""
    matches = [form.fullmatch(text.upper()) for form in _FORMS]
    if radix != "hexadecimal" or text.lstrip("-").startswith("0x"):
        matches.append(_C_FORM.fullmatch(text))
    parts = next((match.groupdict() for match in matches if match), None)
    if parts is None:
        sign, base, digits = "", _BASES[radix or "decimal"], text.upper()
    else:
        sign, digits = parts.get("sign", ""), parts["digits"].upper()
        base = int(parts.get("base") or _LETTERS[parts.get("letter", "").upper() or "B"])
    if base == 10 and not sign and len(digits) > 1 and digits[0] in "+-":
        sign, digits = digits[0].strip("+"), digits[1:]
    return sign, base, digits


def _number(sign: str, base: int, digits: str, text: str) -> int:
    if not digits or set(digits) - set(_DIGITS[:base]) or len(digits) > _MAX_DECIMAL_DIGITS:
        raise _not_a_number(text, base)
    return int(sign + digits, base)


def _spell(base: int, digits: str, text: str) -> str:
    size = _BITS_PER_DIGIT[base]
    if not digits or set(digits) - {*_DIGITS[:base], *LOGIC_VALUES}:
        raise _not_a_number(text, base)
    return "".join(
        format(int(digit, base), f"0{size}b") if digit in _DIGITS else digit * size
        for digit in digits
    )


def _fit(bits: str, width: int) -> str | None:
    """Pads with zeros or a leading unknown, and drops only what such padding would restore."""
    padding = "0" if bits[0] in "01LH" else bits[0]
    if len(bits) <= width:
        return bits.rjust(width, padding)
    extra, kept = bits[: len(bits) - width], bits[len(bits) - width :]
    return kept if not extra.strip(padding) and padding in ("0", kept[:1]) else None


def _not_a_number(text: str, base: int) -> GatewayError:
    return GatewayError(
        f"{excerpt(text)!r} is not a number in base {base}. Write it like 42, -3, 0x2A, "
        '2#101010 or x"2A".'
    )
