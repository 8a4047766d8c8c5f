"""Ranking signals by how near they are to a failure."""

import heapq
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from hdl_gateway.debug.analysis.circuit import Circuit, Drive
from hdl_gateway.debug.analysis.lookback import (
    last_write,
)
from hdl_gateway.debug.analysis.testbench import Testbench
from hdl_gateway.design import dataflow
from hdl_gateway.design.lookup import descendants
from hdl_gateway.design.model import Location, Part, Scope
from hdl_gateway.hdl.paths import format_path
from hdl_gateway.hdl.types import Enumeration, is_boolean
from hdl_gateway.waves.signals import Selection, fields_of, whole
from hdl_gateway.waves.source import Source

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

_UNDER_TEST = re.compile(r"(?:^|_)[du]ut(?:$|_|\d)")


@dataclass
class Suspect:
    signal: Selection
    distance: float
    why: str
    drive: Drive = field(default_factory=Drive)
    # Whether the failure depends on it, as far as the sources tell.
    is_upstream: bool = False
    # Whether it was reached from another suspect, and so is best named where it is driven.
    is_fed_back: bool = False


class Suspects:
    def __init__(self, circuit: Circuit, recording: Source, testbench: Testbench) -> None:
        self._circuit, self._recording, self._testbench = circuit, recording, testbench
        self._found: dict[Hashable, Suspect] = {}
        # Each with whether its rising edge counts, the nearest first.
        self.clocks: list[tuple[Selection, bool]] = []

    def trace_failure(self) -> None:
        scope, failing = self._testbench.scope, self._testbench.failing
        seeds = []
        for statement in failing:
            read = dataflow.read_by(scope, statement)
            guards = [*read.guards, *dataflow.guarding(scope, statement)]
            assigned = [scope.parts[number] for number in statement.targets]
            seeds += self._seeds(read.values, STATEMENT, "in the failing statement")
            seeds += self._seeds(guards, _GUARD_STEP, "leads to the failing statement")
            seeds += self._seeds(assigned, _VALUE_STEP, "assigned by the failing statement")
        process = self._testbench.failing_process
        for statement in [*failing, *process[:1]]:
            self.clocks += self._circuit.clocks_of(scope, statement)
        # A check may stand in a bus model, or compare only variables.
        is_direct = any(seed.distance == STATEMENT for seed in seeds)
        named = (n for each in process for n in (*each.targets, *dict(each.reads)))
        parts = [scope.parts[number] for number in dict.fromkeys(named)]
        seeds += self._seeds(
            parts, _PROCESS if is_direct else _VALUE_STEP, "in the failing process"
        )
        self._follow([*seeds, *self._ports_under_test(_PORT if is_direct else _VALUE_STEP)])

    def trace_waits(self) -> list[Location]:
        """For a hang. Returns where the tests' process waits for more than a clock."""
        waits, seeds = [], []
        for scope, statement in self._testbench.own_statements:
            if statement.kind not in ("wait", "loop"):
                continue
            clocks = self._circuit.clocks_of(scope, statement)
            self.clocks += clocks
            parts = [
                *dataflow.read_by(scope, statement).values,
                *dataflow.guarding(scope, statement),
            ]
            signals = set(self._circuit.recorded(parts)) - dict(clocks).keys()
            is_tester = self._testbench.is_testers(statement)
            distance = STATEMENT if is_tester else _VALUE_STEP
            seeds += [Suspect(each, distance, "waited for") for each in sorted(signals, key=_name)]
            if signals and is_tester:
                waits.append(statement.location)
        # Behind a bus model, the testbench names no signal that it waits for.
        self._follow([*seeds, *self._ports_under_test(_PROCESS)])
        return waits

    def trace_loop(self, members: Iterable[Selection]) -> None:
        seeds = [Suspect(each, STATEMENT, "in a combinational loop") for each in members]
        self._follow([*seeds, *self._ports_under_test(_PROCESS)])

    def add_surroundings(self) -> None:
        scope = self._testbench.scope.instance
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
            is_idle = suspect.distance > _VALUE_STEP and not last_write(
                self._recording, suspect.signal
            )
            return suspect.distance + _IDLE * is_idle

        return sorted(kept, key=rank)

    def origin(self, signal: Selection) -> tuple[list[Selection], Drive]:
        """A wire's names from this one to where it is driven, and how it is driven there."""
        names = [signal]
        while not (drive := self._circuit.drive(names[-1])).assignments and not drive.values:
            if not (further := [each for each in drive.wires if each not in names]):
                break
            names.append(further[0])
        return names, drive

    def wire(self, signal: Selection) -> Hashable:
        """The same for all names of one wire."""
        return self.origin(signal)[0][-1].wire

    @cached_property
    def everything(self) -> list[Selection]:
        """The shortest names first, and one for each signal that the file holds."""
        wires: dict[Hashable, Selection] = {}
        for signal in sorted(self._circuit.signals.values(), key=lambda each: len(each.path)):
            for part in fields_of(whole(signal)):
                wires.setdefault(part.wire, part)
        return list(wires.values())

    def _follow(self, seeds: Iterable[Suspect]) -> None:
        order = count()
        pending = sorted((seed.distance, next(order), seed) for seed in seeds)
        while pending and len(self._found) < MAX_FOLLOWED:
            _, _, suspect = heapq.heappop(pending)
            if (wire := self.wire(suspect.signal)) not in self._found:
                names, drive = self.origin(suspect.signal)
                suspect.drive, suspect.is_upstream = drive, True
                is_builtin = any(each.file in self._circuit.builtins for each in drive.assignments)
                if suspect.is_fed_back and not is_builtin:
                    suspect.signal = names[-1]
                self._found[wire] = suspect
                self.clocks += [each for each in drive.clocks if each not in self.clocks]
                why = f"feeds {own_name(suspect.signal)}"
                value_step = _COPY_STEP if len(set(drive.values)) == 1 else _VALUE_STEP
                for step, signals in ((value_step, drive.values), (_GUARD_STEP, drive.guards)):
                    for signal in dict.fromkeys(signals):
                        fed = Suspect(signal, suspect.distance + step, why, is_fed_back=True)
                        heapq.heappush(pending, (fed.distance, next(order), fed))

    @cached_property
    def under_test(self) -> Scope:
        """The instance that is named so, or else the one with the most signals."""

        def weight(scope: Scope) -> tuple[bool, int]:
            size = sum(len(each.signals) for each in (scope, *descendants(scope)))
            return bool(_UNDER_TEST.search(_label(scope))), size

        return max(self._testbench.instances, key=weight, default=self._circuit.design.top)

    def _seeds(self, parts: Iterable[Part | None], distance: float, why: str) -> list[Suspect]:
        return [Suspect(each, distance, why) for each in self._circuit.recorded(parts)]

    def _ports_under_test(self, distance: float) -> list[Suspect]:
        why = f"port of {_label(self.under_test)}"
        return [Suspect(signal, distance, why) for signal in self._ports(self.under_test)]

    def _ports(self, scope: Scope) -> list[Selection]:
        return self._circuit.recorded(port.whole for port in scope.ports)


def _is_state(signal: Selection) -> bool:
    kind = signal.type
    return (
        isinstance(kind, Enumeration)
        and not is_boolean(kind)
        and not any(literal.startswith("'") for literal in kind.literals)
    )


def own_name(signal: Selection) -> str:
    """Without its scope."""
    return format_path(signal.path[len(signal.signal.path) - 1 :])


def _name(signal: Selection) -> str:
    return signal.name


def _label(scope: Scope) -> str:
    return str(scope.path[-1])
