"""Replies are dataclasses until the edge, where `as_data` turns them into JSON's types.

A field that is None is left out, unless it is `nullable`. A value with the method `as_text`, such
as a `Time`, is given as that text. The comment above a field is its entry in the tool reference.
"""

from collections.abc import Callable, Iterable
from dataclasses import field, fields, is_dataclass
from functools import cache
from pathlib import PurePath
from typing import Any, TypeVar

from pydantic_core import to_json

MAX_LIST_BYTES = 24_000

_T = TypeVar("_T")


def nullable() -> Any:
    """For a field whose None says something, and is given as null."""
    return field(default=None, metadata={"nullable": True})


def inline() -> Any:
    """For a field whose own fields join those of the reply."""
    return field(default=None, metadata={"inline": True})


def as_data(value: Any, shown: Callable[[PurePath], str] = str) -> Any:
    """`shown` gives the text of a path.

    >>> from dataclasses import dataclass
    >>> @dataclass
    ... class Found:
    ...     files: tuple[PurePath, ...]
    ...     note: str | None = None
    ...     stale: bool | None = nullable()
    >>> as_data(Found((PurePath("a.vhd"),)))
    {'files': ['a.vhd'], 'stale': None}
    """
    if value is None or type(value) in (str, int, bool, float):
        return value
    if isinstance(value, list | tuple):
        return [as_data(each, shown) for each in value]
    if isinstance(value, dict):
        return {key: as_data(each, shown) for key, each in value.items()}
    if hasattr(value, "as_text"):
        return value.as_text()
    if not is_dataclass(value):
        return shown(value) if isinstance(value, PurePath) else value
    kind: Any = type(value)
    data: dict[str, Any] = {}
    for name, is_nullable, is_inline in _layout(kind):
        if (each := getattr(value, name)) is not None and is_inline:
            data |= as_data(each, shown)
        elif each is not None or is_nullable:
            data[name] = as_data(each, shown)
    return data


def size_of(value: object) -> int:
    """The bytes that it takes in a reply."""
    return len(to_json(as_data(value)))


def fitting(entries: Iterable[_T], max_bytes: int = MAX_LIST_BYTES) -> list[_T]:
    """The first entries of a list that fit, and at least one."""
    kept: list[_T] = []
    for entry in entries:
        if (max_bytes := max_bytes - size_of(entry) - 1) < 0 and kept:
            break
        kept.append(entry)
    return kept


def next_offset(offset: int, shown: int, total: int) -> int | None:
    return offset + shown if offset + shown < total else None


@cache
def _layout(kind: type) -> list[tuple[str, bool, bool]]:
    return [(f.name, "nullable" in f.metadata, "inline" in f.metadata) for f in fields(kind)]
