"""The nodes of GHDL's run-time information (RTI), as `grt-rtis.ads` lays them out.

A node starts with its kind, a depth and a mode. If it has data, it gives its location: an address
at depth 0, and otherwise an offset into the frame of the region that declares it.
"""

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

# Offsets in any node, in a region or statement, in an instance, and in an object.
DEPTH, MODE, MAX_DEPTH, NAME = 1, 2, 3, 8
LOCATION, PARENT, CHILD_COUNT, CHILDREN = 16, 32, 40, 48
LINK = 24
OBJECT_TYPE = 24
# In a subtype, an array type and a record's field: the type that it is made from.
MADE_FROM = 16
LITERAL_COUNT, LITERALS, FIELDS, INDEX_TYPES = 16, 24, 24, 32
# Where the types that have a range or a layout keep its location.
BOUNDS = {SCALAR_SUBTYPE: 24, ARRAY_SUBTYPE: 24, RECORD_SUBTYPE: 24, RECORD: 32}
# Bits of a type's mode.
COMPLEX, ANONYMOUS = 1, 2


def name(node: int) -> str:
    return text(node + NAME)


def children(region: int) -> list[int]:
    return pointers(pointer(region + CHILDREN), uint32(region + CHILD_COUNT))


def chain(node: int) -> list[int]:
    """A subtype, and those that it derives from, down to the type."""
    return [node, *chain(pointer(node + MADE_FROM))] if byte(node) in SUBTYPES else [node]


def is_named(node: int) -> bool:
    return bool(pointer(node + NAME)) and not byte(node + MODE) & ANONYMOUS


def fields(record: int) -> list[int]:
    return pointers(pointer(record + FIELDS), uint32(record + 16))


def index_types(array: int) -> list[int]:
    return pointers(pointer(array + INDEX_TYPES), uint32(array + 24))


def parts(node: int) -> list[int]:
    """The types that this one is made from, leaving out its indices."""
    if byte(node) in (RECORD, OPEN_RECORD):
        return [pointer(field + MADE_FROM) for field in fields(node)]
    return [pointer(node + MADE_FROM)] if byte(node) in (ARRAY, *SUBTYPES) else []
