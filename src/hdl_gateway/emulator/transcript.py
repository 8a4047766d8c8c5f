"""What the session prints, and what it remembers of the compiler's and the design's messages."""

import re
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, takewhile
from pathlib import Path
from typing import TextIO

from hdl_gateway.errors import excerpt
from hdl_gateway.hdl.diagnostics import (
    SEVERITIES,
    Diagnostic,
    Report,
    parse_diagnostics,
    parse_report,
)
from hdl_gateway.hdl.time import format_time, parse_time

MAX_KEPT = 1000
_MAX_MESSAGE = 2000

_BRIDGE_NOISE = re.compile(r"loading VPI module |VPI module loaded")
_ENDING = re.compile(
    r"simulation (?P<how>finished|stopped) @\d+[a-z]+(?: with status (?P<status>-?\d+))?$"
)
_DELTA_LIMIT = re.compile(r":info: simulation stopped @\S+ by --stop-delta")
_FATAL = re.compile(r"[^\s:]*(?:ghdl|design)[^\s:]*:error: (?P<message>.*)")
_ASSERTION_ENDING = re.compile(r"(?:psl )?(?:assertion|report) failed")
_VUNIT_ENTRY = re.compile(
    r" *(?P<time>\d{1,19} fs) - \S+ +- +(?P<level>WARNING|ERROR|FAILURE) - (?P<text>.*)"
)
_PLACE = re.compile(r" at (?P<file>.+?):(?P<line>\d+)")
# The Tcl variable that silences each IEEE package's warnings.
_SILENCERS = {
    "numeric_": "NumericStdNoWarnings",
    "std_logic_arith": "StdArithNoWarnings",
}


class Transcript:
    def __init__(self, is_set: Callable[[str], bool]) -> None:
        self._is_set = is_set
        self._log: TextIO | None = None
        # Numbered, and kept by severity, so that a flood of notes cannot push an error out.
        self._reports: dict[str, deque[tuple[int, Report]]] = {
            severity: deque(maxlen=MAX_KEPT) for severity in SEVERITIES
        }
        self.report_count = 0
        self.diagnostics: deque[Diagnostic] = deque(maxlen=MAX_KEPT)
        # Whether anything has gone wrong, which sets the exit status of a batch run.
        self.has_failed = False
        # VUnit's failed checks are log entries, not assertions.
        self.is_vunit_test = False
        # Why GHDL says that the simulation ended, in the words of `runStatus -full`.
        self.ending = "error fatal_error"

    def log_to(self, path: Path | None) -> None:
        if self._log:
            self._log.close()
        self._log = None
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._log = path.open("w", encoding="utf-8")

    def write(self, text: str) -> None:
        lines = "".join(f"# {line}\n" for line in text.splitlines() or [""])
        for stream in filter(None, (sys.stdout, self._log)):
            # A reader that has left must not end the session.
            with suppress(BrokenPipeError):
                stream.write(lines)

    def flush(self) -> None:
        for stream in filter(None, (sys.stdout, self._log)):
            with suppress(BrokenPipeError):
                stream.flush()

    def error(self, text: str) -> None:
        self.has_failed = True
        self.write(f"** Error: {text}")

    def compiler_output(self, output: str) -> None:
        self.diagnostics.extend(parse_diagnostics(output))

    def reports_from(self, first: int) -> list[Report]:
        """Those that are still kept, from the one with this number on."""
        newest = (
            takewhile(lambda entry: entry[0] >= first, reversed(kept))
            for kept in self._reports.values()
        )
        return [report for _, report in sorted(chain(*newest), key=lambda entry: entry[0])]

    def take_reports(self, output: str) -> str:
        """Elaboration can make assertions fail too. Notes those, and returns the other lines."""
        others = []
        for line in output.splitlines(keepends=True):
            if report := parse_report(line):
                self._report(report)
            else:
                others.append(line)
        return "".join(others)

    def simulator_line(self, line: str, now: int) -> None:
        if report := parse_report(line):
            self._report(report)
        elif self.is_vunit_test and (entry := _VUNIT_ENTRY.fullmatch(line)):
            time = parse_time(entry["time"])
            self._report(Report("", 0, 0, entry["level"].lower(), entry["text"], time))
        elif ending := _ENDING.search(line):
            word = "$finish" if ending["how"] == "finished" else "$stop"
            self.ending = f"break simulation_stop {{{word}}}"
            self.write(line)
            if int(ending["status"] or 0):
                self._fatal(f"The design ended with status {ending['status']}.", now)
        elif _DELTA_LIMIT.search(line):
            self.ending = "error iteration_limit"
            self._fatal("Iteration limit reached: a loop of zero-delay assignments.", now)
        elif fatal := _FATAL.match(line):
            if _ASSERTION_ENDING.fullmatch(fatal["message"]):
                self.ending = "break simulation_stop unknown"
            elif fatal["message"] != "simulation failed":
                self._fatal(fatal["message"], now)
        elif not is_bridge_noise(line):
            self.write(line)

    def _fatal(self, message: str, now: int) -> None:
        place = _PLACE.search(message)
        file, line = (place["file"], int(place["line"])) if place else ("", 0)
        self._report(Report(file, line, 0, "failure", message, now), "Fatal")

    def _report(self, report: Report, label: str = "") -> None:
        if report.severity == "warning" and any(
            package in report.file and self._is_set(variable)
            for package, variable in _SILENCERS.items()
        ):
            return
        self.has_failed |= report.severity in ("error", "failure")
        kept = replace(report, message=excerpt(report.message, _MAX_MESSAGE))
        self._reports[report.severity].append((self.report_count, kept))
        self.report_count += 1
        place = f"  File: {report.file}  Line: {report.line}" if report.file else ""
        self.write(
            f"** {label or report.severity.capitalize()}: {report.message}\n"
            f"   Time: {format_time(report.time)}{place}"
        )


def is_bridge_noise(line: str) -> bool:
    return bool(_BRIDGE_NOISE.match(line))
