"""What GHDL says about a source file, and what a running design reports."""

import re
from dataclasses import dataclass

from hdl_gateway.hdl.paths import Index, SignalPath
from hdl_gateway.hdl.time import parse_time

SEVERITIES = ("note", "warning", "error", "failure")

# GHDL 2 leaves out the word "error".
_DIAGNOSTIC = re.compile(
    r"(?P<file>(?:[A-Za-z]:)?[^:\n]+):(?P<line>\d+):(?P<column>\d+):"
    r"(?!@)(?: ?(?P<severity>error|warning|note):)? *(?P<message>.*)"
)
_INSTANCE_STEP = re.compile(r"[/.](\w+)(?:@\w+)?(?:\((-?\d+)\)|\([^)]*\))?")
_REPORT = re.compile(
    r"(?P<file>.+?):(?P<line>\d+):(?P<column>\d+):(?:@(?P<time>\d+[a-z]+):)?"
    r"\([a-z ]+ (?P<severity>note|warning|error|failure)\): ?"
    r"(?P<message>.*)"
)


@dataclass(frozen=True)
class Diagnostic:
    file: str
    line: int
    column: int
    severity: str
    message: str


@dataclass(frozen=True)
class Report(Diagnostic):
    """An assertion that failed, or a report statement."""

    time: int


def parse_diagnostics(output: str) -> list[Diagnostic]:
    """The messages of analysis, elaboration or synthesis that name a place in a file."""
    return [
        Diagnostic(
            match["file"],
            int(match["line"]),
            int(match["column"]),
            match["severity"] or "error",
            match["message"].strip(),
        )
        for line in output.splitlines()
        if (match := _DIAGNOSTIC.match(line))
    ]


def parse_instance_path(text: str) -> SignalPath:
    """Of a process, as GHDL names it in a message. Its back ends differ.

    >>> parse_instance_path(".tb(sim).g(1).u@leaf(rtl).P0")
    ('tb', 'g', Index(value=1), 'u', 'p0')
    """
    path: SignalPath = ()
    for label, index in _INSTANCE_STEP.findall(text.lower()):
        path += (label, Index(int(index))) if index else (label,)
    return path


def parse_report(line: str) -> Report | None:
    """Reads `tb.vhd:9:5:@1ns:(assertion error): text`; None for any other line.

    During elaboration GHDL gives no time.
    """
    if ":(" not in line or not (match := _REPORT.match(line)):
        return None
    return Report(
        match["file"],
        int(match["line"]),
        int(match["column"]),
        match["severity"],
        match["message"].rstrip(),
        parse_time(match["time"] or "0"),
    )
