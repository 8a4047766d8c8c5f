"""What a recording has to say about a failure."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_json

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.jobs import Reply
from hdl_gateway.core.replies import fitting
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.debug import findings
from hdl_gateway.debug.circuit import Circuit, Drive
from hdl_gateway.debug.recording import Recording, open_recording
from hdl_gateway.debug.suspects import FINDING, STATEMENT, Suspect, Suspects
from hdl_gateway.debug.table import Table, cell
from hdl_gateway.debug.testbench import Testbench
from hdl_gateway.design.model import Design, Location
from hdl_gateway.hdl.paths import format_path
from hdl_gateway.hdl.time import format_time
from hdl_gateway.regression.project.model import TestCase
from hdl_gateway.regression.report.results import Failure
from hdl_gateway.waves.signals import Selection, SignalIndex

MAX_SIGNALS = 24
MAX_LISTED = 4
_HANGS = ("watchdog", "timeout")
# The picture reaches back to the last change of signals this near to the failure.
_NEAR = 1.0


@dataclass(frozen=True)
class Case:
    test: TestCase
    failure: Failure
    design: Design
    # The files that come with VUnit.
    builtins: frozenset[str]
    waveform: Path
    # The paths that first differ from a passing run, and when.
    diverging: Sequence[str]
    diverged_at: int | None


def analyse(case: Case, workspace: Workspace, picture: Path, max_bytes: int) -> Reply:
    with closing(open_recording(case.waveform, workspace)) as recording:
        return _Analysis(case, recording, workspace).reply(picture, max_bytes)


class _Analysis:
    def __init__(self, case: Case, recording: Recording, workspace: Workspace) -> None:
        self._case, self._recording, self._workspace = case, recording, workspace
        self._circuit = Circuit(case.design, recording.signals, case.builtins)
        testbench = Testbench(case.design, case.test, case.failure)
        self._suspects = Suspects(self._circuit, recording, testbench)
        self._time = recording.end if case.failure.time is None else case.failure.time
        self._focus = self._time
        # Times worth having in the picture, the most telling first.
        self._moments = [] if case.diverged_at is None else [case.diverged_at]

    def reply(self, picture: Path, max_bytes: int) -> Reply:
        failure = self._case.failure
        # A run that is out of events hangs too, only without a watchdog to say so.
        is_starved = failure.is_out_of_events
        reply: Reply = {}
        if failure.kind in _HANGS or is_starved:
            reply["hang"] = self._hang(is_starved)
        elif failure.kind == "delta_loop":
            self._suspects.trace_loop(findings.loop_members(self._suspects))
        else:
            self._suspects.trace_failure()
        if onset := findings.first_unknown(self._suspects, self._recording, self._time):
            reply["first_unknown"] = {"path": onset.signal.name, "time": format_time(onset.time)}
            self._suspects.add(onset.signal, FINDING, "first to be unknown")
            self._moments.append(onset.time)
        if absent := self._recording.left_out:
            names = list(map(format_path, sorted(absent, key=len)[:MAX_LISTED]))
            reply["not_recorded"] = {"total": len(absent), "signals": names}
        self._add_diverging()
        self._suspects.add_surroundings()
        return reply | self._table(picture, max_bytes - len(to_json(reply)))

    def _add_diverging(self) -> None:
        index = SignalIndex(self._circuit.signals.values())
        for path in self._case.diverging:
            with suppress(GatewayError):
                self._suspects.add(index.find(path), FINDING, "first to differ from the pass")

    def _hang(self, is_starved: bool) -> Reply:
        recording, suspects = self._recording, self._suspects
        waits = suspects.trace_waits()
        hang = findings.hang(suspects, recording, self._time * (2 if is_starved else 1))
        stopped = [recording.parts_to_show(each)[0] for each in hang.stopped[:MAX_LISTED]]
        for signal in hang.stopped[:MAX_LISTED]:
            suspects.add(signal, STATEMENT + 0.5, "among the last to stop")
        if stopped:
            self._focus = min(hang.quiet_since, self._time)
            self._moments.insert(0, self._focus)
        finals = recording.histories(stopped, self._time, self._time)
        return {
            "quiet_since": format_time(hang.quiet_since) if stopped else None,
            "stopped_last": [
                {
                    "path": signal.name,
                    "value": cell(final, self._time),
                    **self._since(signal, self._time),
                }
                for signal, final in zip(stopped, finals, strict=True)
            ],
            "still_changing": [each.name for each in hang.still_changing[:MAX_LISTED]],
            "total_still_changing": len(hang.still_changing),
            **({"waits_in_test": self._places(waits)} if waits else {}),
        }

    def _table(self, picture: Path, max_bytes: int) -> Reply:
        recording = self._recording
        wires: dict[bytes, tuple[Selection, Suspect]] = {}
        for suspect in self._suspects.ranked()[: 2 * MAX_SIGNALS]:
            for part in recording.parts_to_show(suspect.signal):
                wires.setdefault(recording.wire(part), (part, suspect))
        rows = list(wires.values())[:MAX_SIGNALS]
        if not rows:
            return {"signals": []}
        signals = [signal for signal, _ in rows]
        table = Table(recording, signals, self._suspects.clocks, self._focus, self._time)
        reply: Reply = {
            "times": [column.label for column in table.columns],
            "sampled": table.legend,
            "signals": [],
            "signals_left_out": len(self._suspects.ranked()),
            "picture": self._workspace.relative(picture),
        }
        entries = (self._entry(*row, cells) for row, cells in zip(rows, table.cells, strict=True))
        reply["signals"] = fitting(entries, max_bytes - len(to_json(reply)))
        del rows[len(reply["signals"]) :], signals[len(rows) :]
        reply["signals_left_out"] -= len({id(suspect) for _, suspect in rows})
        near = [signal for signal, suspect in rows if suspect.distance <= _NEAR]
        changes = [recording.last_change(signal, self._time - 1) for signal in near]
        if not table.draw(signals, self._moments, changes, picture):
            del reply["picture"]
        return reply

    def _entry(self, signal: Selection, suspect: Suspect, cells: list[str]) -> Reply:
        return {
            "path": signal.name,
            "why": suspect.why,
            "values": cells,
            **self._since(signal, self._time - 1),
            **self._driver(suspect.drive),
        }

    def _since(self, signal: Selection, end: int) -> Reply:
        return {"since": format_time(self._recording.last_change(signal, end))}

    def _driver(self, drive: Drive) -> Reply:
        return {"assigned": self._places(drive.assignments)} if drive.assignments else {}

    def _places(self, locations: Sequence[Location]) -> str:
        """As `file:3,7`, for each of the first few files."""
        texts = []
        for file in list(dict.fromkeys(each.file for each in locations))[:2]:
            lines = sorted({each.line for each in locations if each.file == file})
            more = ",…" if len(lines) > 2 * MAX_LISTED else ""
            is_builtin = file in self._case.builtins
            name = f"VUnit's {Path(file).name}" if is_builtin else self._workspace.relative(file)
            texts.append(f"{name}:{','.join(map(str, lines[: 2 * MAX_LISTED]))}{more}")
        return "; ".join(texts)
