"""Which signal feeds which: the sources' statements, laid over a recording's hierarchy."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path

from hdl_gateway.debug.sources import Sources
from hdl_gateway.debug.statements import Association, Instance, Statement, Unit
from hdl_gateway.hdl.paths import SignalPath
from hdl_gateway.hdl.types import Record
from hdl_gateway.waves.signals import Selection, Signal, whole

# Of a generate loop, only so many turns are followed.
MAX_ITERATIONS = 8
MAX_VARIABLES = 200


@dataclass(frozen=True)
class Block:
    """An instance of an entity."""

    path: SignalPath
    file: Path | None
    unit: Unit
    ports: dict[str, str]
    instance: Instance | None = None


@dataclass
class Drive:
    """Where a signal's value comes from."""

    # The same wire under another name, across a port.
    wires: list[Selection] = field(default_factory=list)
    values: list[Selection] = field(default_factory=list)
    guards: list[Selection] = field(default_factory=list)
    clocks: list[tuple[Selection, bool]] = field(default_factory=list)
    file: Path | None = None
    lines: list[int] = field(default_factory=list)
    # Whether a clock, a wait or a delay lies between its inputs and it.
    takes_time: bool = False


class Circuit:
    def __init__(self, signals: Iterable[Signal], sources: Sources, top: str) -> None:
        self.sources = sources
        self.top: SignalPath = (top,)
        self.signals = {signal.path: signal for signal in signals if signal.path[0] == top}
        self._children: dict[tuple[SignalPath, str], list[SignalPath]] = {}
        for scope in dict.fromkeys(path[:n] for path in self.signals for n in range(2, len(path))):
            parent, label = _split(scope)
            known = self._children.setdefault((parent, label), [])
            # A generate loop's bare label is no scope.
            if known == [scope[:-1]]:
                known.clear()
            known.append(scope)
        self.block_of = cache(self._find_block)
        self.drive = cache(self._find_drive)

    def resolve(self, scope: SignalPath, name: str) -> list[Selection]:
        """The signal that a name means in a scope, as its fields if it is a record."""
        steps = tuple(name.split("."))
        depths = range(len(scope), len(self.block_of(scope).path) - 1, -1)
        for prefix in [*(scope[:depth] for depth in depths), ()]:
            for length in range(1, len(steps) + 1):
                if signal := self.signals.get((*prefix, *steps[:length])):
                    return list(fields_of(whole(signal), steps[length:]))
        return []

    def read_by(
        self, scope: SignalPath, statement: Statement, names: Iterable[str]
    ) -> tuple[list[Selection], list[Selection]]:
        """The signals behind some names, through variables: as values, and as conditions."""
        assignments = self.block_of(scope).unit.assignments
        found: tuple[list[Selection], list[Selection]] = ([], [])
        pending = [(name, False) for name in dict.fromkeys(names)]
        seen = {name for name, _ in pending}
        for name, is_guard in pending:
            if signals := self.resolve(scope, name):
                found[is_guard].extend(signals)
                continue
            for other in assignments.get(name.partition(".")[0], ()):
                if other.place.process in (None, statement.place.process):
                    values, guards = _feeding(other, name)
                    for each in [*values, *guards]:
                        if each not in seen and len(seen) < MAX_VARIABLES:
                            seen.add(each)
                            pending.append((each, is_guard or each not in values))
        return found

    def clocks_of(self, scope: SignalPath, statement: Statement) -> list[tuple[Selection, bool]]:
        clocks = statement.place.process.clocks if statement.place.process else []
        return [(s, clock.is_rising) for clock in clocks for s in self.resolve(scope, clock.name)]

    def scopes(self, base: SignalPath, labels: Iterable[str], near: SignalPath) -> list[SignalPath]:
        """Those that these labels lead to, but for other turns of the loops around `near`."""
        found = [base]
        for label in labels:
            children = [child for each in found for child in self._children.get((each, label), ())]
            if not children:
                break
            found = [each for each in children if each[: len(near)] == near[: len(each)]]
            del found[MAX_ITERATIONS:]
        return found

    def _find_block(self, scope: SignalPath) -> Block:
        if len(scope) <= 1:
            return self._block(self.top, str(self.top[0]), None)
        parent, label = _split(scope)
        outer = self.block_of(parent)
        regions = tuple(step for step in parent[len(outer.path) :] if isinstance(step, str))
        for instance in outer.unit.instances:
            if (instance.regions, instance.label) == (regions, label):
                return self._block(scope, instance.entity, instance)
        return outer

    def _block(self, path: SignalPath, entity: str, instance: Instance | None) -> Block:
        found = self.sources.architecture(entity, instance.architecture if instance else "")
        file, unit = found or (None, Unit("architecture", ""))
        return Block(path, file, unit, self.sources.ports(entity), instance)

    def _find_drive(self, signal: Selection) -> Drive:
        scope, own_name = signal.signal.path[:-1], str(signal.signal.path[-1])
        name = ".".join(map(str, signal.path[len(scope) :]))
        block = self.block_of(scope)
        drive = Drive(file=block.file)
        if block.instance and scope == block.path and block.ports.get(own_name) in ("in", "inout"):
            for port in block.instance.ports:
                if (fields := _beyond(_formal(port, block), name)) is not None:
                    for actual in port.actuals:
                        found = self.resolve(scope[:-1], actual + fields * port.is_copy)
                        (drive.wires if port.is_copy else drive.values).extend(found)
        for statement in block.unit.assignments.get(own_name, ()):
            if _beyond(statement.target, name) is not None:
                self._add_assignment(drive, block, scope, statement, name)
        for instance in block.unit.instances:
            for port in instance.ports:
                if port.actuals and (fields := _beyond(port.actuals[0], name)) is not None:
                    for inner in self.scopes(
                        block.path, [*instance.regions, instance.label], scope
                    ):
                        self._add_output(drive, self.block_of(inner), instance, port, fields)
        return drive

    def _add_assignment(
        self, drive: Drive, block: Block, near: SignalPath, statement: Statement, name: str
    ) -> None:
        values, guards = _feeding(statement, name)
        for scope in self.scopes(block.path, statement.place.regions, near):
            declared = statement.place.declared
            if declared and not any(self.resolve(scope, each) for each in declared):
                continue
            direct, steering = self.read_by(scope, statement, values)
            drive.values += direct
            drive.guards += [*steering, *chain(*self.read_by(scope, statement, guards))]
            drive.clocks += self.clocks_of(scope, statement)
            drive.lines += _lines_behind(block.unit, statement, name)
            process = statement.place.process
            is_timed = process and (process.clocks or process.has_wait)
            drive.takes_time |= bool(is_timed) or "after" in statement.reads

    def _add_output(
        self, drive: Drive, inner: Block, instance: Instance, port: Association, fields: str
    ) -> None:
        formal = _formal(port, inner)
        if inner.instance is instance and inner.ports.get(formal.partition(".")[0], "in") != "in":
            found = self.resolve(inner.path, formal + fields * port.is_copy)
            (drive.wires if port.is_copy else drive.values).extend(found)


def fields_of(selection: Selection, wanted: tuple[str, ...] = ()) -> Iterator[Selection]:
    """The parts that are no records; only those under the fields `wanted`."""
    if isinstance(selection.type, Record):
        for name, _ in selection.type.fields:
            if wanted[:1] in ((), (name,)):
                yield from fields_of(selection.part((name,)), wanted[1:])
    elif selection.type and selection.type.scalar_count:
        yield selection


def _split(scope: SignalPath) -> tuple[SignalPath, str]:
    """The enclosing scope, and this one's label without its index."""
    position = max(number for number, step in enumerate(scope) if isinstance(step, str))
    return scope[:position], str(scope[position])


def _formal(port: Association, block: Block) -> str:
    if isinstance(port.formal, str):
        return port.formal
    return "".join(list(block.ports)[port.formal : port.formal + 1])


def _beyond(target: str, name: str) -> str | None:
    """The fields by which `name` goes past `target`; None if the two do not overlap."""
    if f"{name}.".startswith(f"{target}."):
        return name[len(target) :]
    return "" if target.startswith(f"{name}.") else None


def _feeding(statement: Statement, name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names that an assignment makes `name` from, and those that it is guarded by."""
    if (fields := _beyond(statement.target, name)) is None:
        return (), ()
    values = tuple(each + fields * (each in statement.copied) for each in statement.reads)
    return values, statement.place.guards


def _lines_behind(unit: Unit, statement: Statement, name: str) -> list[int]:
    """Where a field is only copied from a variable, the lines that assign that field of it."""
    fields = _beyond(statement.target, name)
    return [
        other.lines[0]
        for copied in (statement.copied if fields and statement.place.process else ())
        for other in unit.assignments.get(copied, ())
        if other.place.process is statement.place.process
        and other.target != copied
        and _beyond(other.target, f"{copied}{fields}") is not None
    ] or [statement.lines[0]]
