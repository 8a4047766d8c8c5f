"""The names and types that the VHDL gives to what the netlist knows only as numbered bits."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from hdl_gateway.hdl.paths import Index, SignalPath, format_path
from hdl_gateway.hdl.types import Array, Enumeration, Integer, Record, ValueType
from hdl_gateway.synth.netlist.frontend import Frontend
from hdl_gateway.synth.netlist.gates import Module, Name

_TREE_LINE = re.compile(r"(?m)^([ |]*)[+`]-(.+?)(?:\((.+)\))? \[(.+)\]$")


@dataclass(frozen=True)
class BitField:
    """A scalar or a logic vector within a signal. Its type is None if that is not known."""

    path: SignalPath
    type: ValueType | None
    # Of its least significant bit.
    offset: int
    width: int


@dataclass(frozen=True)
class Scopes:
    """The netlist counts the passes of a generate loop from 1, whatever the loop's range."""

    passes: dict[SignalPath, list[Index]]

    @staticmethod
    async def of(top: Module, frontend: Frontend) -> "Scopes":
        gates = (gate for module in top.modules() for gate in module.gates if gate.is_named)
        if not any(step.startswith("%") for gate in gates for step in gate.name):
            return Scopes({})
        tree = await frontend.elaborate("--disp-tree=inst")
        passes = defaultdict(list)
        open_scopes: list[tuple[int, SignalPath]] = [(-1, ())]
        for indent, name, index, kind in _TREE_LINE.findall(tree):
            while open_scopes[-1][0] >= len(indent):
                open_scopes.pop()
            path = open_scopes[-1][1]
            if kind not in ("entity", "arch"):
                path += (name,)
            if kind == "for-generate":
                step = Index(int(index) if index.lstrip("-").isdigit() else index)
                passes[path].append(step)
                path += (step,)
            open_scopes.append((len(indent), path))
        return Scopes(dict(passes))

    def path(self, name: Name) -> SignalPath:
        path: SignalPath = ()
        for step in name:
            if not step.startswith("%"):
                path += (step,)
            elif (number := int(step[1:])) <= len(passes := self.passes.get(path, [])) and passes:
                path += (passes[number - 1],)
            else:
                path += (f"unnamed_{number}",)
        return path

    def text(self, name: Name) -> str:
        return format_path(self.path(name))


@dataclass(frozen=True)
class Types:
    """Empty if the simulator cannot elaborate the design. Variables are never in it."""

    signals: dict[SignalPath, ValueType]

    @staticmethod
    async def of(top: Module, frontend: Frontend) -> "Types":
        # It needs numpy, which the other tools can start without.
        from hdl_gateway.waves.formats.ghw.header import Header

        path = frontend.scratch.folder / "start.ghw"
        await frontend.elaborate(f"--wave={path}")
        try:
            header = await asyncio.to_thread(lambda: Header(path.read_bytes()))
        except (OSError, IndexError, ValueError):
            return Types({})
        return Types({s.path[1:]: s.type for s in header.signals if s.path[0] == top.name})

    def parts(self, path: SignalPath, width: int) -> list[BitField]:
        kind = self._type(path)
        if kind is None or _width(kind) != width:
            return [BitField(path, None, 0, width)]
        return list(_parts(path, kind, 0))

    def _type(self, path: SignalPath) -> ValueType | None:
        if path in self.signals or not path:
            return self.signals.get(path)
        # The netlist has a port for each field of a record port.
        owner = self._type(path[:-1])
        return dict(owner.fields).get(str(path[-1])) if isinstance(owner, Record) else None


def _parts(path: SignalPath, kind: ValueType, offset: int) -> Iterator[BitField]:
    """A record's first field is in the lowest bits, and an array's left element in the highest."""
    if isinstance(kind, Record):
        for name, field in kind.fields:
            yield from _parts((*path, name), field, offset)
            offset += _width(field)
    elif isinstance(kind, Array) and not kind.logic_values:
        step = _width(kind.element)
        for before, index in enumerate(kind.indices):
            place = Index(kind.index_literals[index] if kind.index_literals else index)
            after = len(kind.indices) - 1 - before
            yield from _parts((*path, place), kind.element, offset + after * step)
    elif width := _width(kind):
        yield BitField(path, kind, offset, width)


def _width(kind: ValueType) -> int:
    if isinstance(kind, Record):
        return sum(_width(field) for _, field in kind.fields)
    if isinstance(kind, Array):
        return len(kind.indices) * _width(kind.element)
    if isinstance(kind, Enumeration):
        return 1 if kind.logic_values else (len(kind.literals) - 1).bit_length()
    if isinstance(kind, Integer) and kind.low < 0:
        return max((-kind.low - 1).bit_length(), max(kind.high, 0).bit_length()) + 1
    return kind.high.bit_length() if isinstance(kind, Integer) else 64
