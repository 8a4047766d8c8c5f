"""Ranking signals by how near they are to a failure."""

import heapq
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count

from hdl_gateway.debug.circuit import Circuit, Drive, fields_of
from hdl_gateway.debug.recording import Recording
from hdl_gateway.debug.statements import Statement
from hdl_gateway.hdl.paths import Index, SignalPath, format_path
from hdl_gateway.hdl.types import Enumeration
from hdl_gateway.regression.project.model import TestCase
from hdl_gateway.regression.report.results import Failure
from hdl_gateway.waves.signals import Selection, whole

MAX_FOLLOWED = 300

# Distances from the failure. Being read by an assignment is one step.
FINDING = -1.0
STATEMENT = 0.0
_VALUE_STEP, _GUARD_STEP = 1.0, 1.4
# Through a signal that only passes one other on.
_COPY_STEP = 0.4
# Added for a signal that never changed.
_IDLE = 0.8
_FEEDING_STATE = 1.5
_PROCESS = 2.5
_PORT = 3.2
_OTHER_STATE = 4.0

_INSTANCE_STEP = re.compile(r"[/.](\w+)(?:@\w+)?(?:\((-?\d+)\)|\([^)]*\))?")
_UNDER_TEST = re.compile(r"(?:^|_)[du]ut(?:$|_|\d)")


@dataclass
class Suspect:
    signal: Selection
    distance: float
    why: str
    drive: Drive = field(default_factory=Drive)
    # Whether the failure depends on it, as far as the sources tell.
    is_upstream: bool = False


class Suspects:
    def __init__(
        self, circuit: Circuit, recording: Recording, failure: Failure, test: TestCase
    ) -> None:
        self._circuit, self._recording = circuit, recording
        self._failure, self._test = failure, test
        self._scope, self._label = _place_of(failure.instance or "", circuit.top)
        self._found: dict[bytes, Suspect] = {}
        # Each with whether its rising edge counts, the nearest first.
        self.clocks: list[tuple[Selection, bool]] = []

    def trace_failure(self) -> None:
        seeds = []
        for statement in self._failing:
            values, steering = self._circuit.read_by(self._scope, statement, statement.reads)
            guards = chain(*self._circuit.read_by(self._scope, statement, statement.place.guards))
            seeds += [Suspect(each, STATEMENT, "in the failing statement") for each in values]
            seeds += [
                Suspect(each, _GUARD_STEP, "leads to the failing statement")
                for each in [*steering, *guards]
            ]
            seeds += [
                Suspect(each, _VALUE_STEP, "assigned by the failing statement")
                for each in self._circuit.resolve(self._scope, statement.target)
            ]
        process = self._process()
        for statement in [*self._failing, *process[:1]]:
            self.clocks += self._circuit.clocks_of(self._scope, statement)
        # A check may stand in a bus model, or compare only variables.
        is_direct = any(seed.distance == STATEMENT for seed in seeds)
        distance = _PROCESS if is_direct else _VALUE_STEP
        names = [name for each in process for name in (each.target, *each.reads) if name]
        for name in dict.fromkeys(names):
            signals = self._circuit.resolve(self._scope, name)
            seeds += [Suspect(each, distance, "in the failing process") for each in signals]
        self._follow([*seeds, *self._ports_under_test(_PORT if is_direct else _VALUE_STEP)])

    def trace_waits(self) -> list[Statement]:
        """For a hang. Returns the testbench's waits that depend on more than a clock."""
        top = self._circuit.top
        own = [each for each in self._circuit.block_of(top).unit.statements if self._may_run(each)]
        tester = next((s.place.process for s in own if s.word == "test_runner_setup"), None)
        waits, seeds = [], []
        for statement in (each for each in own if each.word in ("wait", "while")):
            clocks = self._circuit.clocks_of(top, statement)
            self.clocks += clocks
            names = [*statement.reads, *statement.place.guards]
            signals = set(self._circuit.read_by(top, statement, names)[0]) - dict(clocks).keys()
            is_tester = statement.place.process in (None, tester)
            distance = STATEMENT if is_tester else _VALUE_STEP
            seeds += [Suspect(each, distance, "waited for") for each in sorted(signals, key=_name)]
            if signals and is_tester:
                waits.append(statement)
        # Behind a bus model, the testbench names no signal that it waits for.
        self._follow([*seeds, *self._ports_under_test(_PROCESS)])
        return waits

    def trace_loop(self, members: Iterable[Selection]) -> None:
        seeds = [Suspect(each, STATEMENT, "in a combinational loop") for each in members]
        self._follow([*seeds, *self._ports_under_test(_PROCESS)])

    def add_surroundings(self) -> None:
        scope = self._circuit.block_of(self._scope).path
        for signal in self._ports(scope):
            self.add(signal, _PORT, f"port of {_label(scope)}")
        for signal in filter(_is_state, self.everything):
            known = self._found.get(self.wire(signal))
            is_near = known and known.is_upstream
            self.add(signal, _FEEDING_STATE if is_near else _OTHER_STATE, "state machine")
        if not self._found:
            for signal in self.everything[:MAX_FOLLOWED]:
                self.add(signal, len(signal.path), "in the testbench")

    def add(self, signal: Selection, distance: float, why: str) -> None:
        new = Suspect(signal, distance, why, self.origin(signal)[1])
        known = self._found.setdefault(self.wire(signal), new)
        if distance < known.distance:
            known.signal, known.distance, known.why = signal, distance, why

    def ranked(self) -> list[Suspect]:
        """The nearest first, and no clocks."""
        clocks = {self.wire(clock) for clock, _ in self.clocks}
        kept = (
            suspect
            for wire, suspect in self._found.items()
            if wire not in clocks or suspect.distance == FINDING
        )

        def rank(suspect: Suspect) -> float:
            is_idle = suspect.distance > _VALUE_STEP and not written(suspect.signal)
            return suspect.distance + _IDLE * is_idle

        written = self._recording.last_written
        return sorted(kept, key=rank)

    def origin(self, signal: Selection) -> tuple[list[Selection], Drive]:
        """A wire's names from this one to where it is driven, and how it is driven there."""
        names = [signal]
        while not (drive := self._circuit.drive(names[-1])).lines and not drive.values:
            if not (further := [each for each in drive.wires if each not in names]):
                break
            names.append(further[0])
        return names, drive

    def wire(self, signal: Selection) -> bytes:
        """The same for all names of one wire."""
        return self._recording.wire(self.origin(signal)[0][-1])

    @cached_property
    def everything(self) -> list[Selection]:
        """The shortest names first, and one for each signal that the file holds."""
        wires: dict[bytes, Selection] = {}
        for signal in sorted(self._circuit.signals.values(), key=lambda each: len(each.path)):
            for part in fields_of(whole(signal)):
                wires.setdefault(self._recording.wire(part), part)
        return list(wires.values())

    def _follow(self, seeds: Iterable[Suspect]) -> None:
        order = count()
        pending = sorted((seed.distance, next(order), seed) for seed in seeds)
        while pending and len(self._found) < MAX_FOLLOWED:
            _, _, suspect = heapq.heappop(pending)
            if (wire := self.wire(suspect.signal)) not in self._found:
                names, drive = self.origin(suspect.signal)
                suspect.drive, suspect.is_upstream = drive, True
                if (
                    suspect.why.startswith("feeds")
                    and drive.file not in self._circuit.sources.builtins
                ):
                    suspect.signal = names[-1]
                self._found[wire] = suspect
                self.clocks += [each for each in drive.clocks if each not in self.clocks]
                why = f"feeds {own_name(suspect.signal)}"
                value_step = _COPY_STEP if len(set(drive.values)) == 1 else _VALUE_STEP
                for step, signals in ((value_step, drive.values), (_GUARD_STEP, drive.guards)):
                    for signal in dict.fromkeys(signals):
                        fed = Suspect(signal, suspect.distance + step, why)
                        heapq.heappush(pending, (fed.distance, next(order), fed))

    @cached_property
    def _failing(self) -> list[Statement]:
        """The statement on the failure's line, and the calls of a subprogram that holds it."""
        failure, block = self._failure, self._circuit.block_of(self._scope)
        if not failure.file or failure.located != "statement":
            return []
        units = self._circuit.sources.units_in(failure.file)
        there = [each for unit in units for each in unit.statements if failure.line in each.lines]
        called = {each.place.subprogram for each in there} - {""}
        callers = [
            each
            for each in block.unit.statements
            if self._may_run(each)
            and called & {name.rpartition(".")[2] for name in (each.word, *each.reads)}
        ]
        return [*(there if block.file == failure.file else ()), *callers]

    def _process(self) -> list[Statement]:
        processes = {each.place.process for each in self._failing} - {None}
        return [
            each
            for each in self._circuit.block_of(self._scope).unit.statements
            if (process := each.place.process)
            and (process in processes or process.label == self._label)
            and self._may_run(each)
        ]

    def _may_run(self, statement: Statement) -> bool:
        """Not if it belongs to another test."""
        return statement.place.test_lines is None or self._test.line in statement.place.test_lines

    @cached_property
    def under_test(self) -> SignalPath:
        """The instance that is named so, or else the one with the most signals."""
        circuit, top = self._circuit, self._circuit.top
        scopes = [
            scope
            for instance in circuit.block_of(top).unit.instances
            for scope in circuit.scopes(top, [*instance.regions, instance.label], top)
            if scope[-1] == instance.label
        ]

        def weight(scope: SignalPath) -> tuple[bool, int]:
            size = sum(path[: len(scope)] == scope for path in circuit.signals)
            return bool(_UNDER_TEST.search(str(scope[-1]))), size

        return max(scopes, key=weight, default=top)

    def _ports_under_test(self, distance: float) -> list[Suspect]:
        why = f"port of {_label(self.under_test)}"
        return [Suspect(signal, distance, why) for signal in self._ports(self.under_test)]

    def _ports(self, scope: SignalPath) -> list[Selection]:
        names = self._circuit.block_of(scope).ports
        return [signal for name in names for signal in self._circuit.resolve(scope, name)]


def _place_of(instance: str, top: SignalPath) -> tuple[SignalPath, str]:
    """The scope and the label of a process, from GHDL's name for it."""
    steps = _INSTANCE_STEP.findall(instance.lower())
    if len(steps) < 2 or (steps[0][0],) != top:
        return top, ""
    scope: SignalPath = ()
    for label, index in steps[:-1]:
        scope += (label, Index(int(index))) if index else (label,)
    return scope, steps[-1][0]


def _is_state(signal: Selection) -> bool:
    kind = signal.type
    return (
        isinstance(kind, Enumeration)
        and kind.literals != ("false", "true")
        and not any(literal.startswith("'") for literal in kind.literals)
    )


def own_name(signal: Selection) -> str:
    """Without its scope."""
    return format_path(signal.path[len(signal.signal.path) - 1 :])


def _name(signal: Selection) -> str:
    return signal.name


def _label(path: SignalPath) -> str:
    return str(path[-1])
