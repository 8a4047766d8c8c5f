"""The instances, blocks, processes and packages of the elaborated design."""

from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_uint32, c_uint64
from functools import cache
from typing import NamedTuple

from hdl_gateway.ghdl.runtime import layout, memory, rti, vpi
from hdl_gateway.ghdl.runtime.frames import Frames, UnknownBoundsError, bounds_of, enter
from hdl_gateway.ghdl.runtime.memory import byte, globals_holding, peek, pointer, uint32
from hdl_gateway.ghdl.runtime.shapes import read_range

_HOLDING_SIGNALS = (rti.BLOCK, *rti.BRANCHING, rti.FOR_GENERATE, rti.INSTANCE)

_hidden_slots: set[int] = set()


class RuntimeScope(NamedTuple):
    # An instance has two regions: its entity and its architecture.
    regions: tuple[int, ...]
    base: int
    frames: Frames

    def address_of(self, node: int) -> int:
        """Of an object that this scope declares."""
        return pointer(node + layout.LOCATION) + (self.base if byte(node + layout.DEPTH) else 0)


def top() -> RuntimeScope:
    return _instance(vpi.top_context()[0], {})


@cache
def root_node() -> int:
    """The global whose parent is the top architecture, and whose children are the packages."""
    for parent_field in globals_holding(vpi.top_context()[1]):
        node = parent_field - layout.PARENT
        is_nameless = uint32(node) == rti.TOP and not pointer(node + layout.NAME)
        if is_nameless and uint32(node + layout.CHILD_COUNT):
            return node
    raise LookupError("GHDL's list of packages")


def packages() -> list[RuntimeScope]:
    regions = (
        pointer(each + layout.PARENT) if byte(each) == rti.PACKAGE_BODY else each
        for each in rti.children(root_node())
        if each
    )
    return [
        RuntimeScope((each,), 0, {}) for each in dict.fromkeys(regions) if byte(each) == rti.PACKAGE
    ]


@cache
def statements(regions: tuple[int, ...]) -> list[int]:
    """Those that can have signals in them."""
    nodes = (child for region in regions for child in rti.children(region))
    return [node for node in nodes if byte(node) in _HOLDING_SIGNALS]


def is_hidden(statement: int, scope: RuntimeScope) -> bool:
    """Whether it takes a branch that cannot be told, so that `made_by` gives none."""
    return byte(statement) in rti.BRANCHING and _slot(statement, scope) in _hidden_slots


def made_by(statement: int, scope: RuntimeScope) -> list[RuntimeScope]:
    """Raises UnknownBoundsError for a loop whose range is not known."""
    if byte(statement) in rti.BRANCHING and _branch_number(_slot(statement, scope)):
        renumber_branches()
    return list(_made_by(statement, scope))


def iterator_of(body: int) -> int:
    return pointer(pointer(body + layout.CHILDREN))


def _made_by(statement: int, scope: RuntimeScope) -> Iterator[RuntimeScope]:
    kind, slot = byte(statement), _slot(statement, scope)
    if kind in (rti.PROCESS, rti.BLOCK):
        yield _scope((statement,), slot, scope.frames)
    elif kind == rti.INSTANCE and (base := pointer(slot)):
        yield _instance(base, scope.frames)
    elif kind in rti.BRANCHING and (base := pointer(slot)):
        yield _scope((rti.children(statement)[_branch_number(slot)],), base, scope.frames)
    elif kind == rti.FOR_GENERATE:
        body, size = pointer(statement + layout.BODY), uint32(statement + layout.BODY_SIZE)
        subtype = pointer(iterator_of(body) + layout.OBJECT_TYPE)
        left, right, descending, *_ = read_range(subtype, bounds_of(subtype, scope.frames))
        for count in range((left - right if descending else right - left) + 1):
            yield _scope((body,), pointer(slot) + count * size, scope.frames)


def _slot(statement: int, scope: RuntimeScope) -> int:
    field = layout.LINK if byte(statement) == rti.INSTANCE else layout.LOCATION
    return scope.base + pointer(statement + field)


def _branch_number(slot: int) -> int:
    return uint32(slot + layout.BRANCH_NUMBER) if pointer(slot) else 0


def _instance(base: int, outer: Frames) -> RuntimeScope:
    architecture = pointer(base)
    return _scope((pointer(architecture + layout.PARENT), architecture), base, outer)


def _scope(regions: tuple[int, ...], base: int, outer: Frames) -> RuntimeScope:
    return RuntimeScope(regions, base, enter(regions, base, outer))


@cache
def renumber_branches() -> None:
    """Mends a fault of GHDL 5's mcode, on which its own waveform writers crash.

    It lists only those branches of a generate statement that some instance takes, yet numbers
    them among all. Once as many numbers are seen as are listed, their order is the list's.
    """
    # A design that was compiled into the program was compiled whole.
    if any(top().regions[0] in span for span in memory.program_ranges("r")):
        return
    pending, is_whole = [top()], True
    numbers: dict[int, set[int]] = defaultdict(set)
    waiting: dict[int, list[RuntimeScope]] = defaultdict(list)

    def descend(statement: int, scope: RuntimeScope) -> None:
        nonlocal is_whole
        try:
            pending.extend(_made_by(statement, scope))
        except UnknownBoundsError:
            is_whole = False

    def settle(statement: int, scope: RuntimeScope, place: int) -> None:
        c_uint32.from_address(_slot(statement, scope) + layout.BRANCH_NUMBER).value = place
        descend(statement, scope)

    while pending:
        scope = pending.pop()
        for statement in statements(scope.regions):
            if byte(statement) not in rti.BRANCHING:
                descend(statement, scope)
            elif base := pointer(slot := _slot(statement, scope)):
                numbers[statement].add(number := _branch_number(slot))
                # What holds an instance is told by it, and may lead to this statement again.
                bodies = rti.children(statement)
                place = next((n for n, b in enumerate(bodies) if _has_instance(b, base)), None)
                if number and place is None:
                    waiting[statement].append(scope)
                else:
                    settle(statement, scope, place or 0)
        while waiting and not pending:
            # No number of the outermost can be hidden in another that waits.
            statement = min(waiting, key=lambda each: byte(each + layout.DEPTH))
            seen = sorted(numbers[statement])
            for scope in waiting.pop(statement):
                number = _branch_number(slot := _slot(statement, scope))
                if len(seen) == uint32(statement + layout.CHILD_COUNT):
                    settle(statement, scope, seen.index(number))
                elif is_whole:
                    # This GHDL lists the branches that nothing takes, too.
                    settle(statement, scope, number)
                else:
                    # Hidden, as its signals could be mistaken for another branch's.
                    c_uint64.from_address(slot).value = 0
                    _hidden_slots.add(slot)


def _has_instance(region: int, base: int) -> bool:
    """Whether an instance proves this frame to be the region's: its link names its statement."""
    for statement in statements((region,)):
        kind = byte(statement)
        slot = _slot(statement, RuntimeScope((), base, {}))
        if kind == rti.INSTANCE:
            is_found = peek(slot + layout.LINKED_STATEMENT) == statement
        elif kind == rti.BLOCK:
            is_found = _has_instance(statement, slot)
        else:
            is_loop = kind == rti.FOR_GENERATE
            bodies = [pointer(statement + layout.BODY)] if is_loop else rti.children(statement)
            is_found = any(_has_instance(body, peek(slot)) for body in bodies)
        if is_found:
            return True
    return False
