"""What a recording has to say about a failure. Both the gateway and its reader load these."""

from dataclasses import dataclass
from pathlib import Path

from hdl_gateway.core.replies import nullable
from hdl_gateway.hdl.time import Time
from hdl_gateway.waves.answers import Answer, SignalNames


@dataclass(frozen=True)
class StoppedSignal:
    path: str
    value: str
    # Its last change.
    since: Time


@dataclass(frozen=True, kw_only=True)
class Hang:
    # The last change of any signal that has stopped; null if none has.
    quiet_since: Time | None = nullable()
    # The latest first.
    stopped_last: list[StoppedSignal]
    # Some of those that change in the last quarter of the run.
    still_changing: list[str]
    total_still_changing: int
    # The lines at which the test may be waiting, as `file:3,7`.
    waits_in_test: str | None


@dataclass(frozen=True)
class FirstUnknown:
    path: str
    time: Time


@dataclass(frozen=True)
class SignalRow:
    path: str
    # How it bears on the failure.
    why: str
    # One for each of `times`.
    values: list[str]
    # Its last change before the failure.
    since: Time
    # The lines that drive it, as `file:3,7`.
    assigned: str | None


@dataclass(frozen=True, kw_only=True)
class Findings:
    # For a watchdog, a timeout or a run out of events.
    hang: Hang | None
    # Where a U, X or W upstream of the failure began.
    first_unknown: FirstUnknown | None
    # Signals that the recording lacks.
    not_recorded: SignalNames | None
    # The table's columns. One with + is at the end of that time step.
    times: list[str] | None = None
    # How the values were taken.
    sampled: str | None = None
    # The nearest to the failure first.
    signals: list[SignalRow]
    # How many more were found.
    signals_left_out: int | None = None
    # A timing diagram of `signals`, as a PNG.
    picture: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Analysed(Answer):
    findings: Findings
