"""Types from the prose of `describe`. Its real wording is unknown, so any doubt gives None."""

import re

from hdl_gateway.hdl.types import (
    BOOLEAN,
    PLAIN_VECTOR,
    STD_LOGIC,
    Array,
    Enumeration,
    Integer,
    Physical,
    Real,
    Record,
    ValueType,
)

# The name of an array whose bounds are a guess, as also when its type is inferred from values.
UNKNOWN_BOUNDS = PLAIN_VECTOR

_ARRAY = re.compile(r"\s*Array\b(?P<shape>.*?)\[length (?P<length>\d+)\]\s*(?:of\b)?", re.I)
_BOUNDS = re.compile(r"\((-?\d+) ?(downto|to|:) ?(-?\d+)\)", re.I)
_RECORD = re.compile(r"\s*Record\b[^\n\[]*\[(\d+) elements?\]", re.I)
_FIELD = re.compile(r'\s*Element #\d+ "([^"]+)":?')
_LITERALS = re.compile(r"enum.*?[({]\s*((?:'.'|\w+)(?:\s*,\s*(?:'.'|\w+))+)\s*[)}]", re.I | re.S)
_NAMED: dict[str, ValueType] = {
    "std_logic|std_ulogic|bit": STD_LOGIC,
    "boolean": BOOLEAN,
    "integer|natural|positive": Integer("integer"),
    "real": Real("real"),
    "time|delay_length": Physical("time"),
}
_MAX_NESTING = 32


class _UnclearError(Exception):
    pass


def parse_description(text: str) -> ValueType | None:
    """Reads, say, `Array(7 downto 0) [length 8] of std_logic`."""
    try:
        kind, position = _type(text, 0, 0)
    except _UnclearError:
        return None
    return None if text[position:].strip() else kind


def _type(text: str, position: int, depth: int) -> tuple[ValueType, int]:
    if depth > _MAX_NESTING:
        raise _UnclearError
    if array := _ARRAY.match(text, position):
        element, position = _type(text, array.end(), depth + 1)
        return _array(array["shape"], int(array["length"]), element), position
    if record := _RECORD.match(text, position):
        position = record.end()
        fields = []
        for _ in range(int(record[1])):
            if not (field := _FIELD.match(text, position)):
                raise _UnclearError
            kind, position = _type(text, field.end(), depth + 1)
            fields.append((field[1].lower(), kind))
        return Record("record", tuple(fields)), position
    end = following.start() if (following := _FIELD.search(text, position)) else len(text)
    return _scalar(text[position:end]), end


def _array(shape: str, length: int, element: ValueType) -> Array:
    sign = re.search(r"\b((un)?signed|[su]fixed|(std_u?logic|bit)_vector)\b", shape, re.I)
    name = sign[0].lower() if sign else "array"
    if not (bounds := _BOUNDS.search(shape)):
        return Array(UNKNOWN_BOUNDS, element, length - 1, 0, descending=True)
    left, right = int(bounds[1]), int(bounds[3])
    descending = left >= right if bounds[2] == ":" else bounds[2].lower() == "downto"
    kind = Array(name, element, left, right, descending)
    if len(kind.indices) != length:
        raise _UnclearError
    return kind


def _scalar(text: str) -> ValueType:
    if re.match(r"\s*(Array|Record)\b", text, re.I):
        raise _UnclearError
    if listed := _LITERALS.search(text):
        words = re.findall(r"'.'|\w+", listed[1])
        literals = tuple(word if word[0] == "'" else word.lower() for word in words)
        return Enumeration("enumeration", literals)
    for names, kind in _NAMED.items():
        if re.search(rf"\b({names})\b", text, re.I):
            return kind
    raise _UnclearError
