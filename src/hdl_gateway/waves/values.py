"""Values as text."""

import math
import struct
from collections.abc import Sequence
from decimal import Decimal, localcontext
from typing import Any

from hdl_gateway.hdl.logic import Radix, format_bits, from_number, to_number
from hdl_gateway.hdl.time import format_time
from hdl_gateway.hdl.types import (
    Array,
    Enumeration,
    Integer,
    Real,
    Record,
    ScalarType,
    ValueType,
    binary_point,
    signedness,
)
from hdl_gateway.waves.history import UNKNOWN, Scalars

Texts = str | list["Texts"]

# Python refuses to write a number of more than 4300 digits in decimal.
_MAX_DECIMAL_BITS = 4096


def format_value(
    kind: ValueType, scalars: Sequence[Any] | Scalars, radix: Radix | None = None
) -> str:
    """A value as VHDL would write it, less the quotes: `(state => idle, data => (1, 2))`.

    With no radix, numeric vectors are numbers, others are like `0x2A`, and one with a weak or
    unknown bit shows all its bits. A real may be a float, or its bits as a history stores them.
    """
    return _aggregate(kind, value_texts(kind, scalars, radix))


def value_texts(
    kind: ValueType, scalars: Sequence[Any] | Scalars, radix: Radix | None = None
) -> Texts:
    """As `format_value`, but a record or an array is a list, unless it is a vector or string."""
    if isinstance(kind, Record):
        fields: list[Texts] = []
        offset = 0
        for _, field in kind.fields:
            fields.append(value_texts(field, scalars[offset : offset + field.scalar_count], radix))
            offset += field.scalar_count
        return fields
    if not isinstance(kind, Array):
        return _scalar_text(kind, scalars[0], radix)
    if letters := kind.logic_values:
        return _vector_text(kind, "".join([letters[position] for position in scalars]), radix)
    if is_string(kind):
        assert isinstance(kind.element, Enumeration)
        literals = (kind.element.literals[position] for position in scalars)
        return "".join(each[1] if each[0] == "'" else f"<{each}>" for each in literals)
    size = kind.element.scalar_count
    return [
        value_texts(kind.element, scalars[index * size : (index + 1) * size], radix)
        for index in range(len(kind.indices))
    ]


def is_string(kind: ValueType) -> bool:
    element = kind.element if isinstance(kind, Array) else None
    return isinstance(element, Enumeration) and {"'a'", "'~'"}.issubset(element.literals)


def _aggregate(kind: ValueType, texts: Texts) -> str:
    if isinstance(texts, str):
        return texts
    if isinstance(kind, Record):
        pairs = zip(kind.fields, texts, strict=True)
        items = [f"{name} => {_aggregate(field, text)}" for (name, field), text in pairs]
    else:
        assert isinstance(kind, Array)
        items = [_aggregate(kind.element, text) for text in texts]
    return f"({', '.join(items)})"


def _vector_text(kind: Array, bits: str, radix: Radix | None) -> str:
    if len(bits) > _MAX_DECIMAL_BITS and radix in ("decimal", "unsigned"):
        radix = None
    if radix:
        return format_bits(bits, radix)
    if not bits or bits.strip("01"):
        return bits
    signed = signedness(kind)
    if signed is None or len(bits) > _MAX_DECIMAL_BITS:
        return "0x" + format_bits(bits, "hexadecimal")
    number = to_number(bits, signed=signed)
    assert number is not None
    if not (point := binary_point(kind)):
        return str(number)
    with localcontext(prec=len(bits) + abs(point)):
        return format((number * Decimal(2) ** point).normalize(), "f")


def _scalar_text(kind: ScalarType, scalar: Any, radix: Radix | None) -> str:
    if isinstance(kind, Enumeration):
        literal: str = kind.literals[scalar]
        return literal[1] if len(literal) == 3 and literal[0] == literal[2] == "'" else literal
    if isinstance(kind, Real):
        if not isinstance(scalar, float):
            (scalar,) = struct.unpack("d", struct.pack("q", scalar))
        return "X" if math.isnan(scalar) else repr(float(scalar))
    number = int(scalar)
    if number == UNKNOWN:
        return "X"
    if not isinstance(kind, Integer):
        step = kind.femtoseconds
        return format_time(number * step) if step else f"{number} {kind.base_unit}"
    if radix in ("binary", "octal", "hexadecimal"):
        return format_bits(from_number(number, 32) or from_number(number, 64) or "", radix)
    return str(number)
