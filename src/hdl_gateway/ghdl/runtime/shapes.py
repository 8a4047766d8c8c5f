"""Turns GHDL's run-time type information into a type and the place of each scalar."""

import ctypes
import struct
from bisect import bisect_right
from ctypes import c_double, c_int32, c_int64, c_uint8, c_uint32
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

from hdl_gateway.ghdl.runtime.memory import WORD, byte, pointer, pointers, text, uint32
from hdl_gateway.hdl.types import (
    NUMERIC_VECTORS,
    Array,
    Enumeration,
    Integer,
    Physical,
    Real,
    Record,
    ValueType,
)

_B1, _E8, _E32, _I32, _I64, _F64, _P32, _P64 = range(24, 32)
_ARRAY, _RECORD, _OPEN_RECORD = 33, 34, 35
_SCALAR_SUBTYPE, _ARRAY_SUBTYPE, _OPEN_ARRAY_SUBTYPE, _RECORD_SUBTYPE, _OPEN_RECORD_SUBTYPE = range(
    37, 42
)
_SUBTYPES = range(_SCALAR_SUBTYPE, _OPEN_RECORD_SUBTYPE + 1)
_UNBOUNDED = (_ARRAY, _OPEN_ARRAY_SUBTYPE, _OPEN_RECORD, _OPEN_RECORD_SUBTYPE)
_CELLS: dict[int, Any] = {
    _B1: c_uint8,
    _E8: c_uint8,
    _E32: c_uint32,
    _I32: c_int32,
    _I64: c_int64,
    _F64: c_double,
    _P32: c_int32,
    _P64: c_int64,
}
_SIZES_BYTES = 8
_STATIC_FIELD, _UNBOUNDED_FIELD = 0, 2
_COMPLEX, _ANONYMOUS = 1, 2

# The address of each enclosing region's data, by its depth.
Frames = dict[int, int]


class NoValueError(Exception):
    """An access, file or protected type, which has no value to show."""


@dataclass(frozen=True)
class Shape:
    type: ValueType
    size: int
    # For a scalar: its ctypes class.
    cell: Any = None
    # For an array, its element; for a record, its fields, their offsets and their first scalars.
    parts: tuple["Shape", ...] = ()
    offsets: tuple[int, ...] = ()
    firsts: tuple[int, ...] = ()

    def locate(self, scalar: int) -> tuple[int, "Shape"]:
        """The offset in bytes, and the shape, of the scalar with this number."""
        offset, shape = 0, self
        while shape.cell is None:
            if shape.offsets:
                field = bisect_right(shape.firsts, scalar) - 1
                offset, scalar = offset + shape.offsets[field], scalar - shape.firsts[field]
                shape = shape.parts[field]
            else:
                shape = shape.parts[0]
                index, scalar = divmod(scalar, shape.type.scalar_count)
                offset += index * shape.size
        return offset, shape


def located(rti: int, location: int, frames: Frames) -> int:
    depth = byte(rti + 1)
    return location + (frames[depth] if depth else 0)


def _chain(rti: int) -> list[int]:
    """A subtype, and those that it derives from, down to the type."""
    return [rti, *_chain(pointer(rti + 16))] if byte(rti) in _SUBTYPES else [rti]


def _names(rti: int) -> list[str]:
    return [text(each + 8) for each in _chain(rti) if not byte(each + 2) & _ANONYMOUS]


@cache
def _literals(rti: int) -> tuple[str, ...]:
    if byte(rti) not in (_B1, _E8, _E32):
        return ()
    return tuple(text(pointer(rti + 24) + WORD * each) for each in range(uint32(rti + 16)))


def read_range(rti: int, address: int) -> tuple[int, int, bool, tuple[str, ...], int]:
    """Left, right, whether it descends, the type's literals, and the address after it."""
    base = _chain(rti)[-1]
    form = {_B1: "BBBI", _E8: "BBBI", _I64: "qqBQ"}.get(byte(base), "iiBI")
    size = struct.calcsize(form)
    left, right, direction, _ = struct.unpack(form, ctypes.string_at(address, size))
    return left, right, bool(direction), _literals(base), address + size


class Shaper:
    """In a signal, every scalar is a pointer to its `Signal`; elsewhere it is the value itself."""

    def __init__(self, frames: Frames, *, is_signal: bool) -> None:
        self._frames = frames
        self._is_signal = is_signal

    def of_object(self, rti: int, address: int) -> tuple[Shape, int]:
        """The shape of an object of this type, and where its data really lies."""
        bounds = 0
        if byte(rti) in _UNBOUNDED:
            address, bounds = pointers(address, 2)
        elif byte(rti) in (_ARRAY_SUBTYPE, _RECORD, _RECORD_SUBTYPE) and byte(rti + 2) & _COMPLEX:
            address = pointer(address)
        return self._shape(rti, bounds), address

    def _shape(self, rti: int, bounds: int) -> Shape:
        kind, base, names = byte(rti), _chain(rti)[-1], _names(rti)
        name = names[0] if names else text(base + 8)
        if (numeric := text(base + 8).removeprefix("unresolved_")) in NUMERIC_VECTORS:
            name = numeric
        if cell := _CELLS.get(byte(base)):
            size = WORD if self._is_signal else ctypes.sizeof(cell)
            return Shape(self._scalar(rti, base, name), size, cell)
        if kind in (_ARRAY_SUBTYPE, _RECORD_SUBTYPE, _RECORD):
            bounds = located(rti, pointer(rti + (32 if kind == _RECORD else 24)), self._frames)
            bounds += _SIZES_BYTES if kind == _ARRAY_SUBTYPE else 0
        if byte(base) == _ARRAY:
            return self._array(base, name, bounds)
        if byte(base) in (_RECORD, _OPEN_RECORD):
            return self._record(base, name, bounds)
        raise NoValueError

    def _scalar(self, rti: int, base: int, name: str) -> ValueType:
        if literals := _literals(base):
            return Enumeration(name, literals)
        if byte(base) == _F64:
            return Real(name)
        if byte(base) in (_P32, _P64):
            return Physical(name, text(pointer(pointer(base + 24)) + 8))
        if rti == base:
            return Integer(name)
        left, right, *_ = read_range(rti, located(rti, pointer(rti + 24), self._frames))
        return Integer(name, min(left, right), max(left, right))

    def _array(self, base: int, name: str, bounds: int) -> Shape:
        dimensions = []
        for index_type in pointers(pointer(base + 32), uint32(base + 24)):
            left, right, descending, literals, bounds = read_range(index_type, bounds)
            dimensions.append((left, right, descending, literals))
        element = pointer(base + 16)
        shape = self._shape(element, _inner_bounds(element, bounds))
        for dimension in reversed(dimensions):
            kind = Array(name, shape.type, *dimension)
            shape = Shape(kind, len(kind.indices) * shape.size, parts=(shape,))
        return shape

    def _record(self, base: int, name: str, layout: int) -> Shape:
        column = 4 * self._is_signal
        names, shapes, offsets = [], [], []
        for field in pointers(pointer(base + 24), uint32(base + 16)):
            kind, offset, bounds = pointer(field + 16), uint32(field + 24 + column), 0
            if byte(field + 2) != _STATIC_FIELD:
                offset = uint32(layout + offset)
            if byte(field + 2) == _UNBOUNDED_FIELD:
                bounds = _inner_bounds(kind, layout + uint32(field + 32))
            names.append(text(field + 8))
            shapes.append(self._shape(kind, bounds))
            offsets.append(offset)
        return Shape(
            Record(name, tuple(zip(names, (shape.type for shape in shapes), strict=True))),
            uint32(layout + column),
            parts=tuple(shapes),
            offsets=tuple(offsets),
            firsts=(0, *accumulate(shape.type.scalar_count for shape in shapes[:-1])),
        )


def _inner_bounds(rti: int, layout: int) -> int:
    """An array's layout starts with its sizes, which its bounds leave out; a record's do not."""
    return layout + (_SIZES_BYTES if byte(rti) in (_ARRAY, _OPEN_ARRAY_SUBTYPE) else 0)
