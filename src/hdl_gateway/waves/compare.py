"""Comparing a signal with a literal or with another signal, a row of history at a time."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from hdl_gateway.errors import GatewayError, did_you_mean, excerpt
from hdl_gateway.hdl.logic import LOGIC_VALUES, to_number
from hdl_gateway.hdl.types import Array, Enumeration, Integer, Physical, Real, ValueType, type_text
from hdl_gateway.waves.condition import Bits, Name, Number, Operand, Quoted
from hdl_gateway.waves.history import (
    OPEN_ENUMERATION,
    History,
    Mask,
    Scalars,
    Times,
    logic_values,
    merge_times,
    rows_differ,
)
from hdl_gateway.waves.text import parse_value
from hdl_gateway.waves.values import binary_point, is_string, signedness

# /= is the negation of =, so it holds for an unknown value, as in VHDL.
_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def numbers(history: History, signed: bool | None = None) -> tuple[Scalars, Mask] | None:
    """Each row as a number, and whether it is known; None for a type that is no number."""
    kind = history.type
    if logic_values(kind) and kind.scalar_count:
        values, known = history.packed
        if not (signedness(kind) if signed is None else signed):
            return values, known
        if (spare := 64 - kind.scalar_count) >= 0:
            return (values.astype(np.uint64) << spare).view(np.int64) >> spare, known
        sign = 1 << kind.scalar_count - 1
        return (values ^ sign) - sign, known
    if isinstance(kind, Integer | Physical | Real):
        column = history.values[:, 0]
        return column.view(np.float64) if isinstance(kind, Real) else column, ~history.unknown
    return None


def literal_position(kind: ValueType, word: str) -> int | None:
    """Where `word` stands among the literals of an enumeration."""
    if isinstance(kind, Enumeration):
        spellings = [word, f"'{word}'", word.lower()]
        if kind.logic_values:
            # FST and VCD store a boolean as a bit.
            bit = {"true": "1", "false": "0"}.get(word.lower(), word.upper())
            spellings.append(f"'{bit}'")
        elif kind.name == OPEN_ENUMERATION:
            spellings += [each for each in kind.literals if each.lower() == word.lower()]
        for spelling in spellings:
            if spelling in kind.literals:
                return kind.literals.index(spelling)
    return None


def with_literal(name: Name, history: History, relation: str, literal: Operand) -> Mask:
    if relation == "/=":
        return ~with_literal(name, history, "=", literal)
    if isinstance(literal, Name):
        return _with_word(name, history, relation, literal.text)
    if isinstance(literal, Number):
        return _with_number(name, history, relation, literal)
    if isinstance(literal, Bits):
        return _with_bits(name, history, relation, literal)
    kind = history.type
    if isinstance(kind, Enumeration):
        return _with_word(name, history, relation, literal.text)
    bits = literal.text.upper().replace("_", "")
    if logic_values(kind) and not bits.strip(LOGIC_VALUES):
        if len(bits) != kind.scalar_count:
            raise _misfit(name, kind, f'"{excerpt(bits)}", which has {len(bits)} bits')
        if relation != "=":
            return _with_bits(name, history, relation, Bits(bits))
        return _has_bits(history, bits)
    if is_string(kind) and relation == "=":
        row = np.array([parse_value(kind, f"{{{literal.text}}}")], history.values.dtype)
        return ~rows_differ(history.values, row)
    raise _misfit(name, kind, f"{relation} {excerpt(literal.text)!r}")


def with_signal(
    left: Name, first: History, relation: str, right: Name, second: History
) -> tuple[Times, Mask]:
    """The times at which either signal changes, and whether the relation holds from each."""
    if relation == "/=":
        times, equal = with_signal(left, first, "=", right, second)
        return times, ~equal
    times = merge_times([first.times, second.times])
    times = times[times.searchsorted(max(first.times[0], second.times[0])) :]
    ours, theirs = first.rows_at(times), second.rows_at(times)
    kind, other = first.type, second.type
    signs = _sign(left, kind), _sign(right, other)
    # A vector whose type has no sign takes that of the other side.
    a = numbers(first, signs[1] if signs[0] is None else signs[0])
    b = numbers(second, signs[0] if signs[1] is None else signs[1])
    if a and b:
        x, y = a[0][ours], b[0][theirs]
        if shift := binary_point(kind) - binary_point(other):
            x = x.astype(object) * Fraction(2) ** shift
        holds = _RELATIONS[relation](x, y) & a[1][ours] & b[1][theirs]
        are_logic = logic_values(kind) and logic_values(other)
        if relation == "=" and are_logic and kind.scalar_count == other.scalar_count:
            rows = np.flatnonzero(~a[1][ours])
            holds[rows] = ~rows_differ(first.logic[ours[rows]], second.logic[theirs[rows]])
        return times, holds
    if isinstance(kind, Enumeration) and isinstance(other, Enumeration) and not (a or b):
        is_open = OPEN_ENUMERATION in (kind.name, other.name)
        if (is_open and relation == "=") or (not is_open and kind.literals == other.literals):
            position_of = {literal: position for position, literal in enumerate(kind.literals)}
            positions = np.array([position_of.get(each, -1) for each in other.literals])
            x, y = first.values[ours, 0], positions[second.values[theirs, 0]]
            return times, _RELATIONS[relation](x, y)
    elif relation == "=" and _layout(kind) == _layout(other):
        return times, ~rows_differ(first.values[ours], second.values[theirs])
    raise _misfit(left, kind, f"{relation} {right.text}, of type {type_text(other)}")


def _sign(name: Name, kind: ValueType) -> bool | None:
    if name.signed is not None:
        return name.signed
    return signedness(kind) if isinstance(kind, Array) else False


def _layout(kind: ValueType) -> object:
    return (len(kind.indices), _layout(kind.element)) if isinstance(kind, Array) else kind


def _with_word(name: Name, history: History, relation: str, word: str) -> Mask:
    kind = history.type
    position = literal_position(kind, word)
    if kind.name == OPEN_ENUMERATION:
        if relation != "=":
            raise GatewayError(f"The source gives no order for the values of {name.text}.")
        position = -1 if position is None else position
    if position is None:
        literals = kind.literals if isinstance(kind, Enumeration) else ()
        hint = did_you_mean(word, literals) or f" Its values: {', '.join(literals[:20])}."
        raise GatewayError(
            f"{excerpt(word)} is neither a signal nor a value of {name.text}, which is of type "
            f"{type_text(kind)}.{hint if literals else ''}"
        )
    holds: Mask = _RELATIONS[relation](history.values[:, 0], position)
    return holds


def _with_bits(name: Name, history: History, relation: str, literal: Bits) -> Mask:
    kind, bits = history.type, literal.bits
    width = kind.scalar_count if logic_values(kind) else max(32, len(bits))
    spare, bits = bits[: max(len(bits) - width, 0)], bits[-width:].rjust(width, "0")
    if spare.strip("0" if bits[0] in "01" else "0" + bits[0]):
        raise _misfit(name, kind, f"a literal of {len(literal.bits.lstrip('0'))} bits")
    if logic_values(kind) and relation == "=" and bits.strip("01"):
        return _has_bits(history, bits)
    signed = _sign(name, kind)
    number = to_number(bits, signed=bool(signed) or (isinstance(kind, Integer) and width == 32))
    if number is None:
        raise _misfit(name, kind, f"{relation} a literal with unknown bits")
    return _with_number(name, history, relation, Number(number * Fraction(2) ** binary_point(kind)))


def _has_bits(history: History, bits: str) -> Mask:
    row = np.array([[LOGIC_VALUES.index(bit) for bit in bits]], np.uint8)
    return ~rows_differ(history.logic, row)


def _with_number(name: Name, history: History, relation: str, literal: Number) -> Mask:
    kind, value = history.type, literal.value
    if isinstance(kind, Enumeration) and kind.literals == ("false", "true") and value in (0, 1):
        return with_literal(name, history, relation, Quoted(kind.literals[int(value)]))
    signed = _sign(name, kind)
    found = numbers(history, value < 0 if signed is None else signed)
    is_time = isinstance(kind, Physical) and kind.base_unit == "fs"
    if found is None or (literal.is_time != is_time and value):
        raise _misfit(name, kind, "a time" if literal.is_time else "a bare number")
    values, known = found
    bound: float
    if isinstance(kind, Real):
        bound = float(value) if abs(value) < 2**1023 else math.inf * (1 if value > 0 else -1)
    else:
        value /= Fraction(2) ** binary_point(kind)
        if relation == "=" and value.denominator != 1:
            return np.zeros(len(values), bool)
        bound = math.ceil(value) if relation in ("<", ">=") else math.floor(value)
    holds: Mask = _RELATIONS[relation](values, bound) & known
    return holds


def _misfit(name: Name, kind: ValueType, other: str) -> GatewayError:
    return GatewayError(
        f"{name.text} is of type {type_text(kind)}; it cannot be compared: {other}."
    )
