"""The elaborated design, read from GHDL's run-time information one scope at a time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from ctypes import addressof, c_uint32, c_uint64
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from hdl_gateway.ghdl.runtime import vpi
from hdl_gateway.ghdl.runtime.memory import byte, globals_holding, pointer, pointers, text, uint32
from hdl_gateway.ghdl.runtime.model import ROOT, Declaration, Part, Scalars
from hdl_gateway.ghdl.runtime.shapes import (
    Frames,
    NoValueError,
    Shape,
    Shaper,
    located,
    read_range,
)
from hdl_gateway.ghdl.runtime.signals import Signal
from hdl_gateway.hdl.logic import LOGIC_VALUES
from hdl_gateway.hdl.paths import Index, SignalPath
from hdl_gateway.hdl.types import Enumeration

_TOP, _PACKAGE, _PACKAGE_BODY, _PROCESS, _BLOCK = 0, 2, 3, 6, 7
_IF_GENERATE, _CASE_GENERATE, _FOR_GENERATE, _INSTANCE, _SIGNAL, _PORT = 8, 9, 10, 12, 16, 18
_VALUE_KINDS = {13: "constant", 14: "constant", 15: "variable", 19: "generic"}
_PORT_MODES = ("in", "linkage", "buffer", "out", "inout", "in")
_BRANCH_NUMBER = 8
_SCOPES = (_BLOCK, _IF_GENERATE, _CASE_GENERATE, _FOR_GENERATE, _INSTANCE)
_NAME, _LOCATION, _PARENT, _CHILD_COUNT, _CHILDREN = 8, 16, 32, 40, 48


@dataclass(frozen=True)
class _Scope:
    # An instance has two regions: its entity and its architecture.
    regions: tuple[int, ...]
    base: int
    frames: Frames


@dataclass(frozen=True)
class _Object:
    shape: Shape
    address: int
    is_signal: bool


def _children(region: int) -> list[int]:
    return pointers(pointer(region + _CHILDREN), uint32(region + _CHILD_COUNT))


class Design:
    def __init__(self) -> None:
        self._scopes: dict[int, _Scope] = {}
        self._objects: dict[int, _Object] = {}
        self._cells = lru_cache(maxsize=256)(self._find_cells)

    def declarations(self, scope_id: int, values: bool) -> list[Declaration]:
        """A scope's signals and scopes; or else its generics, constants and variables."""
        if scope_id == ROOT:
            return [] if values else list(self._roots())
        scope = self._scopes[scope_id]
        return [
            declaration
            for region in scope.regions
            for child in _children(region)
            if (byte(child) in _VALUE_KINDS) == values
            for declaration in self._declare(child, scope)
        ]

    def renumber_branches(self) -> None:
        """Mends a fault of GHDL 5, on which its own GHW writer crashes.

        It lists only those branches of a generate statement that some instance takes, yet numbers
        them among all. Once as many numbers are seen as are listed, their order is the list's.
        """
        pending = [self._scopes[next(self._roots()).id]]
        numbers: dict[int, set[int]] = defaultdict(set)
        waiting: dict[int, list[tuple[c_uint32, _Scope]]] = defaultdict(list)
        while pending:
            scope = pending.pop()
            for rti in (child for region in scope.regions for child in _children(region)):
                ready = [scope] if byte(rti) in _SCOPES else []
                if byte(rti) in (_IF_GENERATE, _CASE_GENERATE):
                    if not pointer(slot := scope.base + pointer(rti + _LOCATION)):
                        continue
                    number = c_uint32.from_address(slot + _BRANCH_NUMBER)
                    numbers[rti].add(number.value)
                    # The first branch is the first in any list, and may lead to more of them.
                    if number.value:
                        waiting[rti].append((number, ready.pop()))
                    if len(numbers[rti]) == uint32(rti + _CHILD_COUNT):
                        for number, owner in waiting.pop(rti, ()):
                            number.value = sorted(numbers[rti]).index(number.value)
                            ready.append(owner)
                inner = (each for owner in ready for each in self._declare(rti, owner))
                pending += [self._scopes[each.id] for each in inner]
        # Only a recursive design leaves any. They are hidden, as their signals could be mistaken.
        for number, _ in chain(*waiting.values()):
            c_uint64.from_address(addressof(number) - _BRANCH_NUMBER).value = 0

    def read(self, part: Part) -> Scalars:
        return [cell.value for cell in self._cells(part)]

    def signals(self, part: Part) -> list[Signal]:
        return [Signal.from_address(pointer(address)) for address, _ in self._scalars(part)]

    def which_are_std_ulogic(self, part: Part) -> list[bool]:
        kinds = (shape.type for _, shape in self._scalars(part))
        return [
            isinstance(each, Enumeration) and each.logic_values == LOGIC_VALUES for each in kinds
        ]

    def _find_cells(self, part: Part) -> list[Any]:
        if self._objects[part.object].is_signal:
            return [signal.cell for signal in self.signals(part)]
        return [shape.cell.from_address(address) for address, shape in self._scalars(part)]

    def _scalars(self, part: Part) -> Iterator[tuple[int, Shape]]:
        found = self._objects[part.object]
        for scalar in range(part.offset, part.offset + part.length):
            offset, shape = found.shape.locate(scalar)
            yield found.address + offset, shape

    def _roots(self) -> Iterator[Declaration]:
        base, architecture = vpi.top_context()
        yield self._instance(text(pointer(architecture + _PARENT) + _NAME), base)
        # The list of packages is in a global whose "parent" is the top architecture.
        for parent_field in globals_holding(architecture):
            top = parent_field - _PARENT
            if uint32(top) == _TOP and not pointer(top + _NAME) and uint32(top + _CHILD_COUNT):
                regions = (
                    pointer(each + _PARENT) if byte(each) == _PACKAGE_BODY else each
                    for each in _children(top)
                    if each
                )
                for package in dict.fromkeys(regions):
                    if byte(package) == _PACKAGE:
                        yield self._scope((text(package + _NAME),), "package", (package,), 0, {})
                return

    def _declare(self, rti: int, scope: _Scope) -> Iterator[Declaration]:
        kind = byte(rti)
        if kind in (_SIGNAL, _PORT) or kind in _VALUE_KINDS:
            # A missing frame: the type belongs to an instance of a generic package.
            with suppress(NoValueError, KeyError):
                yield self._object(rti, scope.frames)
        elif kind == _INSTANCE:
            if base := pointer(scope.base + pointer(rti + 24)):
                yield self._instance(text(rti + _NAME), base)
        elif kind in (_PROCESS, _BLOCK):
            steps, label = (text(rti + _NAME).lower(),), "block" if kind == _BLOCK else "process"
            base = scope.base + pointer(rti + _LOCATION)
            yield self._scope(steps, label, (rti,), base, scope.frames)
        elif kind in (_IF_GENERATE, _CASE_GENERATE):
            slot = scope.base + pointer(rti + _LOCATION)
            if base := pointer(slot):
                body = _children(rti)[uint32(slot + _BRANCH_NUMBER)]
                yield self._scope((text(rti + _NAME),), "block", (body,), base, scope.frames)
        elif kind == _FOR_GENERATE:
            yield from self._iterations(rti, scope)

    def _iterations(self, rti: int, scope: _Scope) -> Iterator[Declaration]:
        body, size = pointer(rti + _CHILDREN), uint32(rti + _CHILD_COUNT)
        parameter = _children(body)[0]
        subtype = pointer(parameter + 24)
        bounds = located(subtype, pointer(subtype + 24), scope.frames)
        left, right, descending, literals, _ = read_range(subtype, bounds)
        first = pointer(scope.base + pointer(rti + _LOCATION))
        cell = Shaper(scope.frames, is_signal=False).of_object(subtype, 0)[0].cell
        for count in range((left - right if descending else right - left) + 1):
            base = first + count * size
            index = cell.from_address(base + pointer(parameter + _LOCATION)).value
            steps = (text(rti + _NAME), Index(literals[index] if literals else index))
            yield self._scope(steps, "block", (body,), base, scope.frames)

    def _instance(self, name: str, base: int) -> Declaration:
        architecture = pointer(base)
        entity = pointer(architecture + _PARENT)
        unit = f"{text(entity + _NAME)}({text(architecture + _NAME)})"
        return self._scope((name,), "instance", (entity, architecture), base, {}, unit)

    def _scope(
        self,
        steps: SignalPath,
        kind: str,
        regions: tuple[int, ...],
        base: int,
        outer: Frames,
        unit: str = "",
    ) -> Declaration:
        scope_id = len(self._scopes) + 1
        frames = outer | {byte(region + 1): base for region in regions}
        self._scopes[scope_id] = _Scope(regions, base, frames)
        return Declaration(scope_id, steps, kind, unit=unit)

    def _object(self, rti: int, frames: Frames) -> Declaration:
        kind = byte(rti)
        is_signal = kind not in _VALUE_KINDS
        if not (address := located(rti, pointer(rti + _LOCATION), frames)):
            raise NoValueError
        shape, address = Shaper(frames, is_signal=is_signal).of_object(pointer(rti + 24), address)
        label = _PORT_MODES[byte(rti + 2) & 15] if kind == _PORT else _VALUE_KINDS.get(kind)
        object_id = len(self._objects)
        self._objects[object_id] = _Object(shape, address, is_signal)
        return Declaration(object_id, (text(rti + _NAME),), label or "signal", shape.type)
