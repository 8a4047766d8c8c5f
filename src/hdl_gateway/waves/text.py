"""Histories from values that a simulator gives as text."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from hdl_gateway.errors import GatewayError, excerpt
from hdl_gateway.hdl.logic import LOGIC_VALUES, from_number, to_number
from hdl_gateway.hdl.time import parse_time
from hdl_gateway.hdl.types import (
    STD_LOGIC,
    Array,
    Enumeration,
    Integer,
    Physical,
    Real,
    Record,
    ScalarType,
    ValueType,
    type_text,
)
from hdl_gateway.waves.history import OPEN_ENUMERATION, UNKNOWN, History, storage
from hdl_gateway.waves.values import is_string

BOOLEAN = Enumeration("boolean", ("false", "true"))

_SIZED = re.compile(r"([0-9]{1,6})'s?([bodh])(-?[0-9a-fuxzwlh_-]+)", re.IGNORECASE)
_BITS = re.compile(f"[{LOGIC_VALUES}]+", re.IGNORECASE)
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_REAL = re.compile(r"-?[0-9]+(\.[0-9]*)?(e[+-]?[0-9]+)?", re.IGNORECASE)
_TIME = re.compile(r"-?[0-9.]+ ?(fs|ps|ns|us|ms|sec)")
_WORD = re.compile(r"\{([^{}]*)\}|([^\s{}]+)")
_BITS_PER_DIGIT = {"b": 1, "o": 3, "h": 4, "x": 4}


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
    words = [_sized_bits(word) or word for word in map(_unwrap, texts)]
    widths = {len(word) for word in words}
    is_negative = any(word[:1] == "-" and _INTEGER.fullmatch(word) for word in words)
    if len(widths) == 1 and all(map(_BITS.fullmatch, words)) and not is_negative:
        width = widths.pop()
        return STD_LOGIC if width == 1 else Array("vector", STD_LOGIC, width - 1, 0, True)
    for form, kind in ((_INTEGER, Integer), (_REAL, Real), (_TIME, Physical)):
        if all(map(form.fullmatch, words)):
            return kind("time" if kind is Physical else kind.__name__.lower())
    literals = tuple(dict.fromkeys(_literal(_unwrap(text)) for text in texts))
    return (
        BOOLEAN if {*literals} <= {*BOOLEAN.literals} else Enumeration(OPEN_ENUMERATION, literals)
    )


def parse_value(kind: ValueType, text: str) -> list[int]:
    """The scalars of a value, as a history stores them."""
    is_word = not isinstance(kind, Array | Record) or is_string(kind)
    words = iter([_unwrap(text)] if is_word else _words(kind, text))
    try:
        scalars = _scalars(kind, words)
        if next(words, None) is None and len(scalars) == kind.scalar_count:
            return scalars
    except (ValueError, StopIteration):
        pass
    raise GatewayError(f"{excerpt(text)!r} is not a value of type {type_text(kind)}.")


def expand_digits(digits: str, base: str) -> str:
    """Binary, octal or hexadecimal digits as bits; a letter such as X fills its whole digit."""
    size = _BITS_PER_DIGIT[base.lower()]
    return "".join(
        digit * size if digit in "UXZWLH-" else format(int(digit, 2**size), f"0{size}b")
        for digit in digits.upper().replace("_", "")
    )


def _words(kind: ValueType, text: str) -> list[str]:
    """The innermost items of a nested list. Braces hold one item only around a string or time."""
    words: list[str] = []
    for braced, bare in _WORD.findall(text):
        is_one = bare or _TIME.fullmatch(braced) or len(braced) in _string_lengths(kind)
        words += [bare or braced] if is_one else braced.split()
    return words


def _string_lengths(kind: ValueType) -> set[int]:
    if is_string(kind):
        return {kind.scalar_count}
    if isinstance(kind, Record):
        return {length for _, field in kind.fields for length in _string_lengths(field)}
    return _string_lengths(kind.element) if isinstance(kind, Array) else set()


def _scalars(kind: ValueType, words: Iterator[str]) -> list[int]:
    if not kind.scalar_count:
        return []
    if isinstance(kind, Record):
        return [scalar for _, field in kind.fields for scalar in _scalars(field, words)]
    if not isinstance(kind, Array):
        return [_scalar(kind, next(words))]
    if letters := kind.logic_values:
        word = next(words)
        return [letters.index(bit) for bit in _sized_bits(word) or word.upper()]
    if is_string(kind):
        return [
            ord(each[0]) if len(each) == 1 else _scalars(kind.element, iter([each[1:-1]]))[0]
            for each in re.findall(r"<(?:[a-z]{2,3}|dc[1-4]|c1\d\d)>|.", next(words), re.DOTALL)
        ]
    return [scalar for _ in kind.indices for scalar in _scalars(kind.element, words)]


def _scalar(kind: ScalarType, word: str) -> int:
    bits = _sized_bits(word)
    if isinstance(kind, Enumeration):
        if kind.logic_values:
            return kind.logic_values.index((bits or word.strip("'") or "?").upper())
        quoted = f"'{word}'"
        return kind.literals.index(quoted if quoted in kind.literals else _literal(word))
    if isinstance(kind, Real):
        return int(np.float64(word).view(np.int64))
    if isinstance(kind, Physical):
        if kind.base_unit != "fs":
            return int(word.removesuffix(kind.base_unit))
        return parse_time(word.lstrip("-")) * (-1 if word.startswith("-") else 1)
    number = to_number(bits, signed=len(bits) >= 32) if bits else int(word)
    return UNKNOWN if number is None else number


def _literal(word: str) -> str:
    return word.lower() if word.isidentifier() else word


def _unwrap(text: str) -> str:
    word = text.strip() or text
    is_braced = word[:1] == "{" and word[-1:] == "}" and not {"{", "}"} & {*word[1:-1]}
    return word[1:-1] if is_braced else word


def _sized_bits(word: str) -> str | None:
    if not (match := _SIZED.fullmatch(word)):
        return None
    width, base, digits = int(match[1]), match[2].lower(), match[3].upper()
    try:
        if base == "d" and digits not in LOGIC_VALUES:
            return from_number(int(digits), width)
        bits = expand_digits(digits, "b" if base == "d" else base)
    except ValueError:
        return None
    return bits.rjust(width, "0" if bits[:1] in "01" else bits[0])[-width:]
