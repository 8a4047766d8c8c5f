"""What a compiler says about a source file, and what a running design reports."""

from dataclasses import dataclass

SEVERITIES = ("note", "warning", "error", "failure")


@dataclass(frozen=True)
class Diagnostic:
    file: str
    line: int
    column: int
    severity: str
    message: str


@dataclass(frozen=True)
class AssertionReport(Diagnostic):
    """An assertion that failed, or a report statement."""

    time: int
