"""Where an unknown value began, and what stopped in a hang."""

from collections.abc import Hashable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np

from hdl_gateway.debug.analysis.lookback import (
    between,
    last_change,
    last_write,
)
from hdl_gateway.debug.analysis.suspects import STATEMENT, Suspects
from hdl_gateway.waves.activity import uxw_rows
from hdl_gateway.waves.history import logic_values
from hdl_gateway.waves.signals import Selection
from hdl_gateway.waves.source import Source

MAX_STEPS_BACK = 64
MAX_LOOP_SEARCH = 5000
# A signal that changes in the last quarter of a hung run counts as still changing.
_STILL_CHANGING_FROM = 0.75


@dataclass(frozen=True)
class Onset:
    signal: Selection
    time: int


@dataclass(frozen=True)
class Standstill:
    # The last time at which any signal changed that has stopped since.
    quiet_since: int
    # The latest first.
    stopped: list[Selection]
    still_changing: list[Selection]


def first_unknown(suspects: Suspects, recording: Source, time: int) -> Onset | None:
    """Follows an unknown value upstream from the failure, for as long as there is one before it."""
    upstream = [each for each in suspects.ranked() if each.is_upstream]
    named = [each.signal for each in upstream if each.distance == STATEMENT]
    present = between(recording, named, time, time)
    unknown = [s for s, h in zip(named, present, strict=True) if uxw_rows(h)[0]]
    if unknown:
        return _trace_back(_onsets(unknown, recording, time), suspects, recording, time)

    # An unknown in a condition spreads as a wrong value, and not as an unknown one.
    vectors = [s.signal for s in upstream if s.signal.type and logic_values(s.signal.type)]
    times = ((signal, recording.activity.first_unknown(signal)) for signal in vectors)
    if onsets := [Onset(signal, when) for signal, when in times if when and when < time]:
        first, scope = _trace_back(onsets, suspects, recording, time), suspects.under_test.path
        # Bus models drive X on purpose while their data is not valid.
        if first.signal.path[: len(scope)] == scope:
            return first
    undriven = _onsets([each for each in vectors if not last_write(recording, each)], recording, 0)
    return _trace_back(undriven, suspects, recording, time) if undriven else None


def _trace_back(onsets: list[Onset], suspects: Suspects, recording: Source, time: int) -> Onset:
    last = min(onsets, key=lambda onset: onset.time)
    trail: dict[Hashable, Onset] = {}
    while True:
        names, drive = suspects.origin(last.signal)
        last = trail[names[-1].wire] = Onset(names[-1], last.time)
        # Nearly all is unknown at time 0, so there a cause must also have lasted as long.
        time = last.time or time
        feeding = {
            origin.wire: origin
            for origin in (suspects.origin(each)[0][-1] for each in [*drive.values, *drive.guards])
        }
        onsets = _onsets([feeding[wire] for wire in feeding if wire not in trail], recording, time)
        onsets = [onset for onset in onsets if onset.time <= last.time]
        if onsets and len(trail) < MAX_STEPS_BACK:
            # The latest is the cause: an older unknown had its chance before.
            last = max(onsets, key=lambda onset: onset.time)
            continue
        # A value that has gone round from the start is the fault of the register that holds it.
        held = (onset for wire, onset in trail.items() if wire in feeding and not onset.time)
        return next((each for each in held if suspects.origin(each.signal)[1].clocks), last)


def loop_members(suspects: Suspects) -> list[Selection]:
    """The signals of one loop that no clock or delay breaks, if the sources show any."""
    graph = {}
    for signal in suspects.everything[:MAX_LOOP_SEARCH]:
        names, drive = suspects.origin(signal)
        if not drive.takes_time:
            graph[names[-1]] = [suspects.origin(s)[0][-1] for s in [*drive.values, *drive.guards]]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _onsets(signals: list[Selection], recording: Source, time: int) -> list[Onset]:
    """For those that are unknown at `time` or just before it, since when they have been."""
    onsets = []
    for signal, history in zip(signals, between(recording, signals, time - 1, time), strict=True):
        if uxw_rows(history).any():
            (history,) = between(recording, [signal], 0, time)
            is_unknown = uxw_rows(history)
            begins = np.flatnonzero(is_unknown & ~np.append(False, is_unknown[:-1]))
            onsets.append(Onset(signal, int(history.times[begins[-1]])))
    return onsets


def standstill(suspects: Suspects, recording: Source, time: int) -> Standstill:
    border = time * _STILL_CHANGING_FROM
    wires: dict[Hashable, Selection] = {}
    for signal in suspects.everything:
        if last_write(recording, signal):
            wires.setdefault(suspects.wire(signal), signal)
    written = {signal: last_write(recording, signal) for signal in wires.values()}
    stopped = sorted((s for s in written if written[s] <= border), key=lambda s: -written[s])
    quiet_since = last_change(recording, stopped[0], time) if stopped else 0
    return Standstill(
        quiet_since, stopped, [signal for signal in written if written[signal] > border]
    )
