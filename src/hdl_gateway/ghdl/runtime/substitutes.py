"""Types that GHDL's waveform writers take, in the place of those that they do not."""

import ctypes
import struct
from functools import cache

from hdl_gateway.ghdl.runtime import layout, rti
from hdl_gateway.ghdl.runtime.memory import WORD, byte, pointer, pointers, uint32
from hdl_gateway.ghdl.runtime.model import NOT_RECORDED, POSITION_UNIT
from hdl_gateway.ghdl.runtime.shapes import Shape, type_name
from hdl_gateway.ghdl.runtime.signals import INTEGER_MODE, ScalarSignal

allocate = ctypes.CDLL(None).malloc
allocate.restype = ctypes.c_uint64


def new(data: bytes) -> int:
    """Never freed: GHDL reads types while it runs."""
    address: int = allocate(len(data))
    ctypes.memmove(address, data, len(data))
    return address


# Equal types are thus written once.
store = cache(new)


def words(values: list[int]) -> int:
    return store(struct.pack(f"{len(values)}Q", *values))


def placeholder(node: int) -> int:
    """A signal with the name of this signal or statement, and a type that says it has no values."""
    name = _text(NOT_RECORDED)
    integer = words([rti.I32, _text("integer")])
    array = words([rti.ARRAY, name, integer, 1, words([integer])])
    null_layout = store(bytes(layout.SIZES_BYTES) + layout.RANGE_I32.pack(1, 0, 0, 0))
    subtype = words([rti.ARRAY_SUBTYPE, name, array, null_layout])
    return words([rti.SIGNAL, pointer(node + layout.NAME), words([0]), subtype, 0])


@cache
def long_enumeration(node: int) -> int:
    """One of over 256 literals, as a physical type that has them for its further units."""
    base = rti.chain(node)[-1]
    count = uint32(base + layout.LITERAL_COUNT)
    literals = enumerate(pointers(pointer(base + layout.LITERALS), count))
    units = [words([rti.UNIT, name, n]) for n, name in [(1, _text(POSITION_UNIT)), *literals]]
    name = _text(type_name(node))
    physical = words([rti.P32, name, len(units), words(units)])
    return words([rti.SCALAR_SUBTYPE, name, physical, store(layout.RANGE_I32.pack(0, count, 0, 0))])


@cache
def has_long_enumeration(node: int) -> bool:
    return byte(node) == rti.E32 or any(map(has_long_enumeration, rti.parts(node)))


def write_as_integers(shape: Shape, address: int) -> None:
    """For a signal's long enumerations. To GHDL the two differ only in how they are written."""
    for scalar in range(shape.type.scalar_count):
        offset, part = shape.locate(scalar)
        if part.cell is ctypes.c_uint32:
            ScalarSignal.from_address(pointer(address + offset)).mode = INTEGER_MODE


def _text(text: str) -> int:
    return store(text.encode("latin-1") + bytes(WORD))
