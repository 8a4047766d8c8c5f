"""Putting together what a recording has to say about a failure."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hdl_gateway.core.errors import GatewayError, LimitError
from hdl_gateway.core.replies import as_data, fitting, size_of
from hdl_gateway.debug.analysis import causes
from hdl_gateway.debug.analysis.circuit import Circuit
from hdl_gateway.debug.analysis.lookback import between, last_change, parts_to_show
from hdl_gateway.debug.analysis.suspects import FINDING, STATEMENT, Suspect, Suspects
from hdl_gateway.debug.analysis.table import CycleTable, cell
from hdl_gateway.debug.analysis.testbench import Testbench
from hdl_gateway.debug.answers import Findings, FirstUnknown, Hang, SignalRow, StoppedSignal
from hdl_gateway.debug.questions import Analyse
from hdl_gateway.design.model import Design, Location
from hdl_gateway.hdl.paths import format_path
from hdl_gateway.hdl.time import Time
from hdl_gateway.waves.answers import SignalNames
from hdl_gateway.waves.signals import Selection, SignalIndex
from hdl_gateway.waves.source import Source
from hdl_gateway.waves.timebase import FEMTOSECONDS

MAX_SIGNALS = 24
MAX_LISTED = 4
# The picture reaches back to the last change of signals this near to the failure.
_NEAR = 1.0


def analyse(question: Analyse, design: Design, recording: Source) -> Findings:
    # Before the span, so that one pass over the file gives both.
    _ = recording.activity
    if recording.span.timebase != FEMTOSECONDS:
        raise LimitError("The recording is longer than 9223 sec. The wave_ tools read it.")
    return _Analysis(question, design, recording).findings()


class _Analysis:
    def __init__(self, question: Analyse, design: Design, recording: Source) -> None:
        self._question, self._recording = question, recording
        self._circuit = Circuit(design, recording.index.by_path.values(), question.builtins)
        self._suspects = Suspects(self._circuit, recording, Testbench(design, question.test))
        self._time = recording.span.end if question.test.time is None else question.test.time
        self._focus = self._time
        # Times worth having in the picture, the most telling first.
        self._moments = [] if question.diverged_at is None else [question.diverged_at]

    def findings(self) -> Findings:
        hang = None
        match self._question.test.symptom:
            case "hang":
                hang = self._hang(self._time)
            case "out_of_events":
                # All has stopped, even what changed last.
                hang = self._hang(2 * self._time)
            case "delta_loop":
                self._suspects.trace_loop(causes.loop_members(self._suspects))
            case "statement":
                self._suspects.trace_failure()
        if onset := causes.first_unknown(self._suspects, self._recording, self._time):
            self._suspects.add(onset.signal, FINDING, "first to be unknown")
            self._moments.append(onset.time)
        self._add_diverging()
        self._suspects.add_surroundings()
        absent = list(map(format_path, sorted(self._recording.index.left_out, key=len)))
        return self._with_table(
            Findings(
                hang=hang,
                first_unknown=FirstUnknown(onset.signal.name, Time(onset.time)) if onset else None,
                not_recorded=SignalNames(len(absent), absent[:MAX_LISTED]) if absent else None,
                signals=[],
            )
        )

    def _add_diverging(self) -> None:
        index = SignalIndex(self._circuit.signals.values())
        for path in self._question.diverging:
            with suppress(GatewayError):
                self._suspects.add(index.find(path), FINDING, "first to differ from the pass")

    def _hang(self, until: int) -> Hang:
        recording, suspects = self._recording, self._suspects
        waits = suspects.trace_waits()
        standstill = causes.standstill(suspects, recording, until)
        stopped = [parts_to_show(recording, each)[0] for each in standstill.stopped[:MAX_LISTED]]
        for signal in standstill.stopped[:MAX_LISTED]:
            suspects.add(signal, STATEMENT + 0.5, "among the last to stop")
        if stopped:
            self._focus = min(standstill.quiet_since, self._time)
            self._moments.insert(0, self._focus)
        finals = between(recording, stopped, self._time, self._time)
        return Hang(
            quiet_since=Time(standstill.quiet_since) if stopped else None,
            stopped_last=[
                StoppedSignal(signal.name, cell(final, self._time), self._since(signal, self._time))
                for signal, final in zip(stopped, finals, strict=True)
            ],
            still_changing=[each.name for each in standstill.still_changing[:MAX_LISTED]],
            total_still_changing=len(standstill.still_changing),
            waits_in_test=self._places(waits),
        )

    def _with_table(self, findings: Findings) -> Findings:
        question, recording, ranked = self._question, self._recording, self._suspects.ranked()
        wires: dict[Hashable, tuple[Selection, Suspect]] = {}
        for suspect in ranked[: 2 * MAX_SIGNALS]:
            for part in parts_to_show(recording, suspect.signal):
                wires.setdefault(part.wire, (part, suspect))
        if not (rows := list(wires.values())[:MAX_SIGNALS]):
            return findings
        signals = [signal for signal, _ in rows]
        table = CycleTable(recording, signals, self._suspects.clocks, self._focus, self._time)
        findings = replace(
            findings,
            times=[column.label for column in table.columns],
            sampled=table.legend,
            signals_left_out=len(ranked),
            picture=question.picture,
        )
        room = question.max_bytes - size_of(as_data(findings, question.workspace.relative))
        entries = (self._row(*row, cells) for row, cells in zip(rows, table.cells, strict=True))
        shown = fitting(entries, room)
        del rows[len(shown) :], signals[len(shown) :]
        near = [signal for signal, suspect in rows if suspect.distance <= _NEAR]
        changes = [self._since(signal, self._time - 1) for signal in near]
        is_drawn = table.draw(signals, self._moments, changes, question.picture)
        return replace(
            findings,
            signals=shown,
            signals_left_out=len(ranked) - len({id(suspect) for _, suspect in rows}),
            picture=question.picture if is_drawn else None,
        )

    def _row(self, signal: Selection, suspect: Suspect, cells: list[str]) -> SignalRow:
        since, assigned = self._since(signal, self._time - 1), suspect.drive.assignments
        return SignalRow(signal.name, suspect.why, cells, since, self._places(assigned))

    def _since(self, signal: Selection, end: int) -> Time:
        return Time(last_change(self._recording, signal, end))

    def _places(self, locations: Sequence[Location]) -> str | None:
        """As `file:3,7`, for each of the first few files."""
        texts = []
        for file in list(dict.fromkeys(each.file for each in locations))[:2]:
            lines = sorted({each.line for each in locations if each.file == file})
            more = ",…" if len(lines) > 2 * MAX_LISTED else ""
            is_builtin = file in self._question.builtins
            name = (
                f"VUnit's {Path(file).name}"
                if is_builtin
                else self._question.workspace.relative(file)
            )
            texts.append(f"{name}:{','.join(map(str, lines[: 2 * MAX_LISTED]))}{more}")
        return "; ".join(texts) or None
