"""Histories from values that a simulator gives as text."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from hdl_gateway.core.errors import GatewayError, UnsupportedError, excerpt
from hdl_gateway.hdl.logic import LOGIC_VALUES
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
    ScalarType,
    ValueType,
    is_string,
    parts_of,
    type_text,
)
from hdl_gateway.hdl.values.literals import sized_bits, stated_size
from hdl_gateway.hdl.values.questa import printed_characters, printed_scalar
from hdl_gateway.vcc.tcl import split_list
from hdl_gateway.waves.history import OPEN_ENUMERATION, History, storage

_BITS = re.compile(f"[{LOGIC_VALUES}]+", re.IGNORECASE)
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_REAL = re.compile(r"-?[0-9]+(\.[0-9]*)?(e[+-]?[0-9]+)?", re.IGNORECASE)
_TIME = re.compile(r"-?[0-9.]+ ?(fs|ps|ns|us|ms|sec)")
_NUMBER_FORMS = ((_INTEGER, Integer("integer")), (_REAL, Real("real")), (_TIME, Physical("time")))


def history_from_text(changes: Sequence[tuple[int, str]], kind: ValueType | None = None) -> History:
    """From one or more (time, text) in order of time.

    A vector is bare bits, or sized as in `8'h2A`. An integer is decimal, or sized. A composite is
    a nested Tcl list. With no type given, the texts decide it: see `infer_type`.
    """
    texts = list(dict.fromkeys(text for _, text in changes))
    kind = kind or infer_type(texts)
    rows = np.array([parse_value(kind, text) for text in texts], storage(kind))
    row_of = {text: row for row, text in enumerate(texts)}
    times = np.array([time for time, _ in changes], np.int64)
    return History.of(kind, times, rows[[row_of[text] for _, text in changes]])


def infer_type(texts: Sequence[str]) -> ValueType:
    """Texts that are all bits of one length are a vector, even `10` and `11`.

    What is not logic, a number, a time or a boolean is an enumeration of the texts seen.
    """
    words = [sized_bits(word) or word for word in map(_unwrap, texts)]
    widths = {len(word) for word in words}
    is_negative = any(word[:1] == "-" and _INTEGER.fullmatch(word) for word in words)
    if len(widths) == 1 and all(map(_BITS.fullmatch, words)) and not is_negative:
        width = widths.pop()
        return STD_LOGIC if width == 1 else Array(PLAIN_VECTOR, STD_LOGIC, width - 1, 0, True)
    unsized = [word for word in map(_unwrap, texts) if stated_size(word) is None]
    for form, kind in _NUMBER_FORMS:
        if all(map(form.fullmatch, unsized)):
            return kind
    literals = tuple(dict.fromkeys(map(_unwrap, texts)))
    is_boolean = {*map(str.lower, literals)} <= {*BOOLEAN.literals}
    return BOOLEAN if is_boolean else Enumeration(OPEN_ENUMERATION, literals)


def parse_value(kind: ValueType, text: str) -> list[int]:
    """The scalars of a value, as a history stores them."""
    # A reply may wrap the whole value as the one item of a list.
    for reading in dict.fromkeys([_unwrap(text), text]):
        with suppress(ValueError, GatewayError):
            if len(scalars := _scalars(kind, reading)) == kind.scalar_count:
                return scalars
    raise UnsupportedError(f"{excerpt(text)!r} is not a value of type {type_text(kind)}.")


def _scalars(kind: ValueType, text: str) -> list[int]:
    if not isinstance(kind, Array | Record):
        return [_scalar(kind, text)]
    if isinstance(kind, Array) and (letters := kind.logic_values):
        return [letters.index(bit) for bit in sized_bits(text) or text.upper()]
    if isinstance(kind, Array) and is_string(kind):
        characters = list(text) if len(text) == kind.scalar_count else printed_characters(text)
        return [_scalars(kind.element, each[1:-1] or each)[0] for each in characters]
    parts, items = parts_of(kind), split_list(text)
    if len(items) != len(parts):
        return []
    return [scalar for pair in zip(parts, items, strict=True) for scalar in _scalars(*pair)]


def _scalar(kind: ScalarType, word: str) -> int:
    if isinstance(kind, Enumeration) and kind.name == OPEN_ENUMERATION:
        return kind.literals.index(word)
    scalar = printed_scalar(kind, word)
    return int(np.float64(scalar).view(np.int64)) if isinstance(scalar, float) else scalar


def _unwrap(text: str) -> str:
    word = text.strip() or text
    with suppress(GatewayError):
        if word.startswith("{") and len(items := split_list(word)) == 1:
            return items[0]
    return word
