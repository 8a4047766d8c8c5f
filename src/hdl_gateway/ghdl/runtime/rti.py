"""The nodes of GHDL's run-time information (RTI), as `grt-rtis.ads` lays them out.

A node starts with its kind, a depth and a mode. If it has data, it gives its location: an address
at depth 0, and otherwise an offset into the frame of the region that declares it.
"""

from hdl_gateway.ghdl.runtime import layout
from hdl_gateway.ghdl.runtime.memory import byte, pointer, pointers, text, uint32

TOP, LIBRARY, PACKAGE, PACKAGE_BODY = range(4)
PROCESS, BLOCK, IF_GENERATE, CASE_GENERATE, FOR_GENERATE = range(6, 11)
INSTANCE, CONSTANT, ITERATOR, VARIABLE, SIGNAL, FILE, PORT, GENERIC, ALIAS = range(12, 21)
B1, E8, E32, I32, I64, F64, P32, P64, ACCESS, ARRAY, RECORD, OPEN_RECORD = range(24, 36)
SCALAR_SUBTYPE, ARRAY_SUBTYPE, OPEN_ARRAY_SUBTYPE, RECORD_SUBTYPE, OPEN_RECORD_SUBTYPE = range(
    37, 42
)
UNIT, UNIT_BY_ADDRESS = 45, 46
OBJECTS = (CONSTANT, ITERATOR, VARIABLE, SIGNAL, PORT, GENERIC)
BRANCHING = (IF_GENERATE, CASE_GENERATE)
TYPES = range(B1, OPEN_RECORD_SUBTYPE + 1)
SUBTYPES = range(SCALAR_SUBTYPE, OPEN_RECORD_SUBTYPE + 1)
UNBOUNDED = (ARRAY, OPEN_ARRAY_SUBTYPE, OPEN_RECORD, OPEN_RECORD_SUBTYPE)

# Where the types that have a range or a layout keep its location.
BOUNDS = {
    **dict.fromkeys((SCALAR_SUBTYPE, ARRAY_SUBTYPE, RECORD_SUBTYPE), layout.SUBTYPE_BOUNDS),
    RECORD: layout.RECORD_BOUNDS,
}
# Bits of a type's mode.
COMPLEX, ANONYMOUS = 1, 2


def name(node: int) -> str:
    return text(node + layout.NAME)


def children(region: int) -> list[int]:
    return pointers(pointer(region + layout.CHILDREN), uint32(region + layout.CHILD_COUNT))


def chain(node: int) -> list[int]:
    """A subtype, and those that it derives from, down to the type."""
    return [node, *chain(pointer(node + layout.MADE_FROM))] if byte(node) in SUBTYPES else [node]


def is_named(node: int) -> bool:
    return bool(pointer(node + layout.NAME)) and not byte(node + layout.MODE) & ANONYMOUS


def fields(record: int) -> list[int]:
    return pointers(pointer(record + layout.FIELDS), uint32(record + layout.FIELD_COUNT))


def index_types(array: int) -> list[int]:
    return pointers(pointer(array + layout.INDEX_TYPES), uint32(array + layout.INDEX_COUNT))


def parts(node: int) -> list[int]:
    """The types that this one is made from, leaving out its indices."""
    if byte(node) in (RECORD, OPEN_RECORD):
        return [pointer(field + layout.MADE_FROM) for field in fields(node)]
    return [pointer(node + layout.MADE_FROM)] if byte(node) in (ARRAY, *SUBTYPES) else []
