"""Values as Questa prints and reads them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from hdl_gateway.core.errors import GatewayError, did_you_mean, excerpt
from hdl_gateway.emulator.tcl.interpreter import Result
from hdl_gateway.ghdl.runtime.model import Scalars
from hdl_gateway.hdl.literals import literal_bits, literal_integer
from hdl_gateway.hdl.logic import LOGIC_VALUES, Radix, format_bits, from_number, to_number
from hdl_gateway.hdl.time import parse_time
from hdl_gateway.hdl.typed_literals import literal_position
from hdl_gateway.hdl.types import (
    Array,
    Enumeration,
    Integer,
    Physical,
    Real,
    Record,
    ValueType,
    type_text,
)
from hdl_gateway.vcc.tcl import split_list
from hdl_gateway.waves.values import is_string, value_texts

SessionRadix = Radix | Literal["symbolic", "ascii"]

RADIXES: tuple[SessionRadix, ...] = (
    *("symbolic", "binary", "octal", "decimal", "unsigned", "hexadecimal", "ascii"),
)
_BY_NUMBER: dict[str, SessionRadix] = {
    "2": "binary",
    "8": "octal",
    "10": "decimal",
    "16": "hexadecimal",
    "signed": "decimal",
}
_PLAINLY_HEXADECIMAL = re.compile(r"0*[0-9]|[0-9]*[A-F][0-9A-F]*")
_BASE_LETTERS = {"binary": "b", "octal": "o", "decimal": "d", "hexadecimal": "h"}


@dataclass(frozen=True)
class Style:
    radix: SessionRadix
    shows_base: bool = False
    numbers_enumerations: bool = False

    @property
    def numeric(self) -> Radix | None:
        return None if self.radix == "symbolic" or self.radix == "ascii" else self.radix


def parse_radix(text: str) -> SessionRadix:
    word = text.lower()
    matches = [radix for radix in RADIXES if radix.startswith(word)]
    if word in _BY_NUMBER or len(matches) == 1:
        return _BY_NUMBER.get(word) or matches[0]
    raise GatewayError(f"{excerpt(text)!r} is not a radix. Choose from {', '.join(RADIXES)}.")


def show(kind: ValueType, scalars: Sequence[Any], style: Style) -> Result:
    """A record, or an array that is no vector or string, is a list of its parts."""
    if isinstance(kind, Record):
        parts = [field for _, field in kind.fields]
    elif isinstance(kind, Array) and not (kind.logic_values or is_string(kind)):
        parts = [kind.element] * len(kind.indices)
    else:
        return _show_word(kind, scalars, style)
    shown, offset = [], 0
    for part in parts:
        shown.append(show(part, scalars[offset : offset + part.scalar_count], style))
        offset += part.scalar_count
    return tuple(shown)


def _show_word(kind: ValueType, scalars: Sequence[Any], style: Style) -> str:
    is_vector = isinstance(kind, Array) and bool(kind.logic_values)
    if isinstance(kind, Enumeration) and style.numbers_enumerations and not kind.logic_values:
        return str(scalars[0])
    if isinstance(kind, Integer) and style.radix == "unsigned":
        return str(int(scalars[0]) % 2 ** _width(kind))
    if isinstance(kind, Integer) and style.numeric not in (None, "decimal"):
        bits = from_number(int(scalars[0]), _width(kind)) or ""
        return _with_base(format_bits(bits, style.numeric or "binary"), len(bits), style)
    text = str(
        value_texts(kind, scalars, style.numeric or "binary" if is_vector else style.numeric)
    )
    if isinstance(kind, Enumeration) and kind.literals == ("false", "true"):
        return text.upper()
    if not is_vector and not isinstance(kind, Integer):
        return text
    if style.radix == "ascii":
        return _ascii(text if is_vector else from_number(int(text), _width(kind)) or "")
    return _with_base(text, _width(kind), style)


def _width(kind: ValueType) -> int:
    if not isinstance(kind, Integer):
        return kind.scalar_count
    return 32 if kind.low >= -(2**31) and kind.high < 2**31 else 64


def _with_base(text: str, width: int, style: Style) -> str:
    if not (style.shows_base and text and style.radix in _BASE_LETTERS):
        return text
    sign = "-" if style.radix == "decimal" and re.fullmatch(r"-\d+", text) else ""
    return f"{sign}{width}'{_BASE_LETTERS[style.radix]}{text.removeprefix(sign)}"


def _ascii(bits: str) -> str:
    ends = range((len(bits) - 1) % 8 + 1, len(bits) + 1, 8)
    codes = [to_number(bits[max(end - 8, 0) : end]) for end in ends]
    return "".join("?" if code is None else chr(code) for code in codes).lstrip("\0")


def parse_value(kind: ValueType, text: str, style: Style) -> Scalars:
    """The scalars of a literal. One that does not fit the type exactly is refused."""
    word = text.strip()
    if isinstance(kind, Array | Enumeration) and (letters := kind.logic_values):
        bits = _bits(word, kind.scalar_count, style)
        if wrong := set(bits) - set(letters):
            raise GatewayError(f"{type_text(kind)} has no value '{wrong.pop()}'.")
        return [letters.index(bit) for bit in bits]
    if isinstance(kind, Enumeration):
        return [_position(kind, text)]
    if isinstance(kind, Integer):
        return [_integer(kind, word, style)]
    if isinstance(kind, Real | Physical):
        return [_quantity(kind, word)]
    if isinstance(kind, Record):
        parts = [field for _, field in kind.fields]
    else:
        parts = [kind.element] * len(kind.indices)
    if is_string(kind):
        items = list(text[1:-1] if len(text) == len(parts) + 2 and text[0] == '"' else text)
    elif word[:1] + word[-1:] == "()" and "(" not in word[1:]:
        items = word[1:-1].split(",")
    else:
        items = split_list(word)
    if len(items) != len(parts):
        raise GatewayError(
            f"{type_text(kind)} has {len(parts)} parts, but {excerpt(text)!r} has {len(items)}."
        )
    pairs = zip(parts, items, strict=True)
    return [scalar for part, item in pairs for scalar in parse_value(part, item, style)]


def _bits(word: str, width: int, style: Style) -> str:
    bare = word.strip('"').replace("_", "").upper()
    if bare.isalnum() or not bare.strip(LOGIC_VALUES):
        is_whole = len(bare) == width and not bare.strip(LOGIC_VALUES)
        # With the base shown, the real tool reads even a full string of bits in its radix.
        if is_whole and (width == 1 or not style.shows_base or word[0] == '"'):
            return bare
        if style.numeric in (None, "binary") and not word.startswith("0x"):
            # Newer installs read bare digits as hexadecimal, and older ones as bits. Only what
            # cannot be taken for another number is accepted: not `10`.
            if _PLAINLY_HEXADECIMAL.fullmatch(bare):
                return literal_bits(bare, width, "hexadecimal")
            raise GatewayError(
                f"{excerpt(word)!r} is not a string of {width} bits. Give every bit, or name the "
                "base, as in 2#101, 10#5, 16#2A or 8'h2A."
            )
    return literal_bits(word, width, style.numeric)


def _position(kind: Enumeration, text: str) -> int:
    word = text.strip()
    for spelling in (text, word):
        if (position := literal_position(spelling, kind)) is not None:
            return position
    hint = did_you_mean(word, kind.literals) or f" It has: {', '.join(kind.literals[:20])}."
    raise GatewayError(f"{kind.name} has no value {excerpt(word)!r}.{hint}")


def _integer(kind: Integer, word: str, style: Style) -> int:
    is_bare = word.removeprefix("-").isalnum() and not word.lower().startswith("0x")
    if is_bare and not style.shows_base and style.numeric in ("binary", "octal", "hexadecimal"):
        number = _in_one_reading(word, style.numeric)
    else:
        number = literal_integer(word, style.numeric if style.shows_base else None)
    # As `examine` prints a negative integer.
    if word.startswith("32'") and 2**31 <= number < 2**32:
        number -= 2**32
    if not kind.low <= number <= kind.high:
        raise GatewayError(f"{excerpt(word)} is outside the range {kind.low} to {kind.high}.")
    return number


def _in_one_reading(word: str, radix: Radix) -> int:
    """`examine` prints an integer in the radix, and scripts write one in decimal all the same."""
    readings = set()
    for each in (radix, None):
        with suppress(GatewayError):
            readings.add(literal_integer(word, each))
    if len(readings) > 1:
        raise GatewayError(
            f"With the radix {radix}, {excerpt(word)} could mean two numbers. Name the base, as in "
            "10#16 or 16#10."
        )
    return readings.pop() if readings else literal_integer(word, radix)


def _quantity(kind: Real | Physical, word: str) -> int | float:
    if isinstance(kind, Physical) and kind.base_unit == "fs":
        return parse_time(word.removeprefix("-")) * (-1 if word.startswith("-") else 1)
    try:
        if isinstance(kind, Physical):
            if abs(count := int(word.lower().removesuffix(kind.base_unit))) < 2**31:
                return count
        elif math.isfinite(number := float(word)):
            return number
    except ValueError:
        pass
    unit = f", counted in {kind.base_unit}" if isinstance(kind, Physical) else ""
    raise GatewayError(f"{excerpt(word)!r} is not a value of type {kind.name}{unit}.")


def describe(kind: ValueType, indent: str = "") -> str:
    """Prose in the shape that scripts take apart."""
    inner = indent + "  "
    if isinstance(kind, Array):
        element = describe(kind.element, inner)
        return f"Array{kind.bounds} [length {len(kind.indices)}] of\n{inner}{element}"
    if isinstance(kind, Record):
        fields = (
            f'\n{inner}Element #{number} "{name}": {describe(field, inner)}'
            for number, (name, field) in enumerate(kind.fields, 1)
        )
        return f"Record [{len(kind.fields)} elements]{''.join(fields)}"
    if isinstance(kind, Enumeration):
        return f"VHDL enumeration {kind.name} ({', '.join(kind.literals)})"
    if isinstance(kind, Integer):
        return f"VHDL integer {kind.name} (range {kind.low} to {kind.high})"
    return f"VHDL {'real' if isinstance(kind, Real) else 'physical'} {kind.name}"
