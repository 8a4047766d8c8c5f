"""What the `vcc_` tools answer."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from hdl_gateway.core.replies import inline, nullable
from hdl_gateway.hdl.diagnostics import Diagnostic
from hdl_gateway.hdl.time import Time
from hdl_gateway.vcc.client import Event
from hdl_gateway.waves.answers import Interval
from hdl_gateway.waves.conditions.marks import SamplingMarks
from hdl_gateway.waves.pool.live import Notices

StopReason = Literal[
    "time_elapsed",
    "condition",
    "no_more_events",
    "stopped",
    "finished",
    "design_stop",
    "assertion_failure",
    "error",
    "unknown",
]
LiveVerdict = Literal["unfinished", "passed", "passed_before_post_check", "failed"]


@dataclass(frozen=True, kw_only=True)
class TargetReply:
    # The name of the simulator that answered.
    target: str | None = None
    notices: Notices | None = inline()

    def from_target(self, name: str, notices: Notices) -> Self:
        return replace(self, target=name, notices=notices)


@dataclass(frozen=True, kw_only=True)
class Connected(TargetReply):
    host: str
    port: int
    # The name that the host's transcript shows for the gateway.
    registered_as: str


@dataclass(frozen=True, kw_only=True)
class LinkState:
    connected: bool
    host: str | None = nullable()
    port: int | None = nullable()
    # Why it has no address.
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class ListedTarget:
    name: str
    link: LinkState = inline()


@dataclass(frozen=True, kw_only=True)
class TargetList:
    # The one that was asked for, or the default.
    target: str
    link: LinkState = inline()
    # The file in which a local Visualizer announces its port.
    cfg_path: Path
    cfg_present: bool
    targets: tuple[ListedTarget, ...]


@dataclass(frozen=True, kw_only=True)
class RecentEvents:
    target: str
    # Newest last.
    events: tuple[Event, ...]


@dataclass(frozen=True, kw_only=True)
class TclResult(TargetReply):
    # What the Tcl returned.
    result: str
    truncated: bool | None = None


@dataclass(frozen=True, kw_only=True)
class SimulatorState(TargetReply):
    # nodesign, ready, running, break or error.
    result: str
    # The state with its cause, as `runStatus -full` gives it.
    status: str


@dataclass(frozen=True, kw_only=True)
class CurrentTime(TargetReply):
    # The simulation time.
    result: Time


@dataclass(frozen=True, kw_only=True)
class DesignMessage:
    """An assertion that failed, or a report statement."""

    # As the host names it; empty if it is not known.
    file: str
    line: int
    column: int
    severity: str
    message: str
    time: Time


@dataclass(frozen=True, kw_only=True)
class Pause:
    """Where a simulation stands after a command, and what it reported on the way."""

    # Only for a target that `vunit_debug_test` started.
    test_verdict: LiveVerdict | None = None
    time: Time
    # As `runStatus -full` gives it.
    status: str
    # The most severe of the new assertion and report messages, in their order.
    messages: tuple[DesignMessage, ...] | None = None
    messages_omitted: int | None = None
    # In place of `messages`, for a host that does not send them.
    messages_note: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunEnd(TargetReply):
    # Why the run stopped.
    reason: StopReason
    pause: Pause = inline()
    # What the host's `run` returned.
    result: str
    # Only with `until`.
    condition_met: bool | None = None
    marks: SamplingMarks | None = inline()


@dataclass(frozen=True, kw_only=True)
class Stepped(TargetReply):
    # What the host's `step` returned.
    result: str
    pause: Pause = inline()


@dataclass(frozen=True, kw_only=True)
class Loaded(TargetReply):
    # The top entity; null if the script loaded no design.
    top: str | None = nullable()
    pause: Pause = inline()
    # The most severe of the compiler's messages.
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True, kw_only=True)
class Restarted(TargetReply):
    time: Time


@dataclass(frozen=True, kw_only=True)
class Stopped(TargetReply):
    time: Time
    was_running: bool


@dataclass(frozen=True, kw_only=True)
class Examined(TargetReply):
    # The value, in the radix that was asked for.
    result: str


@dataclass(frozen=True, kw_only=True)
class ForceResult(TargetReply):
    # What the host returned.
    result: str
    # The command that was sent.
    tcl: str


@dataclass(frozen=True, kw_only=True)
class WavesAdded(TargetReply):
    # What the host returned.
    result: str
    total: int
    # The first 100 paths.
    added: tuple[str, ...]


@dataclass(frozen=True)
class ValueInterval:
    start: Time
    end: Time
    # Only without `find_value`.
    value: str | None = None


@dataclass(frozen=True, kw_only=True)
class SignalScan(TargetReply):
    # Only with `find_value`: whether the signal ever had it.
    found: bool | None = None
    match_count: int | None = None
    find_value: str | None = None
    intervals: tuple[ValueInterval, ...]
    # How many intervals are not listed.
    omitted: int | None = None
    # The `from_time` that lists the next ones.
    next_from_time: Time | None = None
    signal: str
    # The times that were searched.
    range: Interval
    # How many values the signal took in turn.
    value_count: int
    # The first of those values, as a Tcl list.
    result: str
