"""The design's model, laid over a recording: which recorded signal feeds which."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache

from hdl_gateway.design import dataflow
from hdl_gateway.design.connectivity import Connectivity, Use
from hdl_gateway.design.lookup import enclosing
from hdl_gateway.design.model import Design, Location, Part, Scope, Statement
from hdl_gateway.hdl.paths import SignalPath, Slice
from hdl_gateway.hdl.types import Array
from hdl_gateway.waves.signals import Selection, WaveSignal, fields_of, whole


@dataclass
class Drive:
    """Where a signal's value comes from."""

    # The same wire under another name, across a port.
    wires: list[Selection] = field(default_factory=list)
    values: list[Selection] = field(default_factory=list)
    guards: list[Selection] = field(default_factory=list)
    clocks: list[tuple[Selection, bool]] = field(default_factory=list)
    assignments: list[Location] = field(default_factory=list)
    # Whether a clock, a wait or a delay lies between its inputs and it.
    takes_time: bool = False


class Circuit:
    def __init__(
        self, design: Design, recorded: Iterable[WaveSignal], builtins: Collection[str]
    ) -> None:
        """`builtins` are the files of the test framework, whose packages' signals are left out."""
        self.design, self.builtins = design, builtins
        self._connectivity = Connectivity(design)
        self._declared = {
            signal.path: signal
            for scope in design.scopes
            if scope.kind != "component" and (scope.parent or scope.location.file not in builtins)
            for signal in scope.signals.values()
        }
        self.signals = {each.path: each for each in recorded if each.path in self._declared}
        self.drive = cache(self._find_drive)

    def recorded(self, parts: Iterable[Part | None]) -> list[Selection]:
        """A record as its fields, and a logic vector whole."""
        found: list[Selection] = []
        for part in filter(None, parts):
            if signal := self.signals.get(part.signal.path):
                steps: SignalPath = ()
                outer = part.signal.type
                for step, inner, _ in enclosing(part):
                    if isinstance(step, Slice) or (isinstance(outer, Array) and outer.logic_values):
                        break
                    steps, outer = (*steps, step), inner
                found += fields_of(whole(signal).part(steps))
        return list(dict.fromkeys(found))

    def clocks_of(self, scope: Scope, statement: Statement) -> list[tuple[Selection, bool]]:
        edges = dataflow.clocks(scope, statement)
        return [(each, rises) for part, rises in edges for each in self.recorded([part])]

    def _find_drive(self, signal: Selection) -> Drive:
        assert signal.type
        part = Part(self._declared[signal.signal.path], signal.offset, signal.type.scalar_count)
        drive = Drive()
        self._add_drivers(drive, part, part.size)
        return drive

    def _add_drivers(self, drive: Drive, part: Part, size: int) -> None:
        for use in self._connectivity.assignments(part):
            self._add_assignment(drive, use)
        for other in self._connectivity.across_ports(part, upstream=True):
            if other.signal.scope.kind != "component":
                found = self.recorded([other])
                counts = [each.type.scalar_count for each in found if each.type]
                (drive.wires if other.is_exact and counts == [size] else drive.values).extend(found)
            elif part.signal.scope.kind != "component":
                # A component's ports are not recorded.
                self._add_drivers(drive, other, size)

    def _add_assignment(self, drive: Drive, use: Use) -> None:
        scope, statement = use.scope, use.statement
        sources = dataflow.feeding(use)
        drive.values += self.recorded(sources.values)
        drive.guards += self.recorded([*sources.guards, *dataflow.guarding(scope, statement)])
        drive.clocks += self.clocks_of(scope, statement)
        drive.assignments += (each.location for each in sources.field_assignments or [statement])
        process = statement.process
        drive.takes_time |= bool(process.clocks) or process.has_wait or statement.is_delayed
