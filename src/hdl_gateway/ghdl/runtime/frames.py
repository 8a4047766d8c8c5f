"""Whose frame holds a type's bounds, where that can be known.

GHDL tells only how deep the declaring region lies, and not which it is. It may be an instance of
a generic package, whose frame no RTI leads to. So bounds count as known only if a region lists
the type, or an object of that anonymous type, and they lie where that declaration would put them.
"""

from functools import cache

from hdl_gateway.ghdl.runtime import layout, memory, rti, vpi
from hdl_gateway.ghdl.runtime.memory import byte, pointer

# The address of the data of each enclosing region, in this instance and in those above it.
Frames = dict[int, int]

_NOWHERE = 0
# The region that declares each type seen so far, if its bounds are in a frame.
_owners: dict[int, int] = {}


class UnknownBoundsError(Exception):
    pass


def enter(regions: tuple[int, ...], base: int, outer: Frames) -> Frames:
    _claim(regions)
    return outer | dict.fromkeys(regions, base)


def bounds_of(node: int, frames: Frames) -> int:
    """The address of a type's range or layout."""
    if not byte(node + layout.DEPTH):
        return _offset(node)
    if not (base := frames.get(_owners.get(node, _NOWHERE))):
        raise UnknownBoundsError
    return base + _offset(node)


def _offset(node: int) -> int:
    return pointer(node + rti.BOUNDS[byte(node)])


@cache
def _claim(regions: tuple[int, ...]) -> None:
    """A frame holds its regions' objects and bounds in the order of their declarations."""
    _disown_generic_packages()
    floor, waiting = 0, dict[int, int]()

    def settle(ceiling: float) -> None:
        offsets = [_offset(node) for node in waiting]
        for (node, region), offset in zip(waiting.items(), offsets, strict=True):
            is_in_place = floor <= offset < ceiling and offsets.count(offset) == 1
            if is_in_place and byte(node + layout.DEPTH) == byte(region + layout.DEPTH):
                _owners[node] = region
        waiting.clear()

    for region in regions:
        for child in rti.children(region):
            if byte(child) == rti.PACKAGE:
                _disown(child)
            elif byte(child) in rti.TYPES:
                waiting |= dict.fromkeys(_declared_with(child), region)
            elif byte(child) in (*rti.OBJECTS, rti.ALIAS):
                if not rti.is_named(kind := pointer(child + layout.OBJECT_TYPE)):
                    waiting |= dict.fromkeys(_declared_with(kind), region)
                if byte(child) != rti.ALIAS and byte(child + layout.DEPTH):
                    settle(location := pointer(child + layout.LOCATION))
                    floor = location + 1
    settle(float("inf"))


def _declared_with(node: int) -> list[int]:
    """This type and its anonymous parts, as far as they have bounds in a frame and no owner."""
    found = [node] if _is_unclaimed(node) else []
    anonymous = (part for part in rti.parts(node) if not rti.is_named(part))
    return found + [each for part in anonymous for each in _declared_with(part)]


def _is_unclaimed(node: int) -> bool:
    return byte(node) in rti.BOUNDS and bool(byte(node + layout.DEPTH)) and node not in _owners


def _disown(package: int) -> None:
    """A package inside another region may be generic too: its RTI does not say."""
    for child in rti.children(package):
        if byte(child) == rti.PACKAGE:
            _disown(child)
        elif byte(child) in (*rti.TYPES, *rti.OBJECTS, rti.ALIAS):
            kind = child if byte(child) in rti.TYPES else pointer(child + layout.OBJECT_TYPE)
            _owners.update(dict.fromkeys(_declared_with(kind), _NOWHERE))


@cache
def _disown_generic_packages() -> None:
    """No list holds them, so they are looked for among the other RTI."""
    span = memory.mapping_of(vpi.top_context()[1])
    for node in memory.search(span, bytes([rti.PACKAGE, 1, 0, 0])):
        library = memory.peek(node + layout.PARENT)
        is_node = node % memory.WORD == 0 and library in span and byte(library) == rti.LIBRARY
        if is_node and memory.peek(node + layout.CHILDREN) in span:
            _disown(node)
