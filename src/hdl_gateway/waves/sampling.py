"""Signals as a flip-flop sees them at a clock's edges, and which samples race with the clock.

A flip-flop's output changes at the time of the edge, a delta cycle after it. A stimulus that
changes at that time may come in the clock's own delta cycle or before, and is then taken at once.
Only a source that keeps delta cycles tells the two apart.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from hdl_gateway.waves.condition import Call
from hdl_gateway.waves.edges import edge_rows, edges
from hdl_gateway.waves.history import Deltas, History, Times, merge_times, rows_differ
from hdl_gateway.waves.messages import Reply
from hdl_gateway.waves.timebase import Timebase

# By names as typed; None if the source keeps no delta cycles.
ReadDeltas = Callable[[list[str]], Sequence[Deltas] | None]

_MAX_NAMED = 8
_CHANGES_OF_A_COPY = 4
_TAKEN = (
    "These change in the clock's own delta cycle, or an earlier one. The new value is given, as a "
    "flip-flop takes it."
)
_ASSUMED = (
    "These change at the very time of an edge, and the source keeps no delta cycles. They are "
    "read as flip-flop outputs are, from before the edge; a stimulus that races with the clock "
    "is really taken an edge sooner. A test:NAME recording tells which."
)


class Sampler:
    def __init__(
        self,
        histories: Mapping[str, History],
        start: int,
        stop: int,
        read_deltas: ReadDeltas = lambda _: None,
    ) -> None:
        self._histories, self._start, self._stop = histories, start, stop
        self._read_deltas = read_deltas
        # The first edge at which each signal is known to race, or may race.
        self.racing: dict[str, int] = {}
        self.unordered: dict[str, int] = {}
        # Those of the latter that also change between edges, as a flip-flop's output does not.
        self._suspects: set[str] = set()
        self._glitches: dict[str, int] = {}

    def sample(
        self, names: Iterable[str], clocks: Sequence[Call], only: Times | None = None
    ) -> dict[str, History]:
        """Histories that hold what a flip-flop takes at each edge of the clocks, or `only` some."""
        all_times = merge_times([self._edges(clock) for clock in clocks])
        times = all_times if only is None else only
        seen = {name: _delayed(self._histories[name]) for name in names}
        ticking = [clock.signal.text for clock in clocks]
        ties = {name: self._ties(name, times) for name in seen if name not in ticking}
        ties = {name: tied for name, tied in ties.items() if len(tied)}
        needed = list(dict.fromkeys([*ticking, *ties]))
        if (read := self._read_deltas(needed)) is None:
            for name, tied in ties.items():
                if not self._is_clock(name, ticking):
                    self._note_unordered(name, tied, all_times)
            return seen
        deltas = dict(zip(needed, read, strict=True))
        cycles = self._edge_cycles(clocks, deltas, all_times)[all_times.searchsorted(times)]
        for name in ties:
            own, history = deltas[name], self._histories[name]
            rows = own.cycles.searchsorted(cycles, "right") - 1
            early = np.flatnonzero(own.times[rows] == times)
            before = history.values[history.rows_at(times[early] - 1)]
            if len(raced := early[rows_differ(own.values[rows[early]], before)]):
                seen[name] = History.of(history.type, times, own.values[rows])
                if not self._is_clock(name, ticking):
                    self.racing.setdefault(name, int(times[raced[0]]))
        return seen

    def as_reply(self, timebase: Timebase) -> Reply:
        reply = {
            "races": marks(self.racing, _TAKEN, timebase),
            "may_race": unordered_marks(self.unordered, timebase),
            "clock_glitches": marks(
                self._glitches,
                "These have an edge that is undone within its time step. A flip-flop would see "
                "it, but it is not counted here.",
                timebase,
            ),
        }
        if suspects := [name for name in self.unordered if name in self._suspects]:
            reply["may_race"]["also_change_between_edges"] = suspects[:_MAX_NAMED]
        return {field: mark for field, mark in reply.items() if mark}

    def _edges(self, clock: Call) -> Times:
        name = clock.signal.text
        times = edges(name, self._histories[name], rising=clock.function == "rising_edge")
        return times[times.searchsorted(self._start) : times.searchsorted(self._stop)]

    def _ties(self, name: str, edge_times: Times) -> Times:
        """The edges at which a signal changes."""
        changes = self._histories[name].times[1:]
        few, many = sorted((changes, edge_times), key=len)
        return few[many.take(many.searchsorted(few), mode="clip") == few] if len(few) else few

    def _is_clock(self, name: str, clocks: list[str]) -> bool:
        """Whether it is a clock under another name. A few changes alike prove nothing."""
        own = self._histories[name]
        return len(own.times) > _CHANGES_OF_A_COPY and any(
            np.array_equal(own.times[1:], self._histories[clock].times[1:])
            and np.array_equal(own.values, self._histories[clock].values)
            for clock in clocks
        )

    def _note_unordered(self, name: str, tied: Times, edge_times: Times) -> None:
        self.unordered.setdefault(name, int(tied[0]))
        first, stop = self._histories[name].times[1:].searchsorted([self._start, self._stop])
        if stop - first > len(self._ties(name, edge_times)):
            self._suspects.add(name)

    def _edge_cycles(
        self, clocks: Sequence[Call], deltas: Mapping[str, Deltas], times: Times
    ) -> Times:
        """The cycle of the first edge at each of `times`."""
        cycles = np.full(len(times), np.iinfo(np.int64).max)
        for clock in clocks:
            name, is_rising = clock.signal.text, clock.function == "rising_edge"
            own = deltas[name]
            rows = np.flatnonzero(edge_rows(name, own, rising=is_rising)) + 1
            rows = rows[slice(*own.times[rows].searchsorted([self._start, self._stop]))]
            settled, moments = self._edges(clock), own.times[rows]
            places = settled.searchsorted(moments)
            is_counted = np.append(settled, -1)[places] == moments
            is_counted[1:] &= moments[1:] != moments[:-1]
            if not is_counted.all():
                self._glitches.setdefault(name, int(moments[is_counted.argmin()]))
            # An edge by way of an unknown value is in no one cycle; its last change stands in.
            found = own.cycles[own.rows_at(settled)]
            found[places[is_counted]] = own.cycles[rows[is_counted]]
            places = times.searchsorted(settled)
            cycles[places] = np.minimum(cycles[places], found)
        return cycles


def unordered_marks(first_edges: Mapping[str, int], timebase: Timebase) -> Reply:
    return marks(first_edges, _ASSUMED, timebase)


def marks(first_edges: Mapping[str, int], note: str, timebase: Timebase) -> Reply:
    if not first_edges:
        return {}
    earliest = sorted(first_edges.items(), key=lambda item: item[1])[:_MAX_NAMED]
    reply: Reply = {"first": {name: timebase.text(time) for name, time in earliest}, "note": note}
    return reply | ({"total": len(first_edges)} if len(first_edges) > _MAX_NAMED else {})


def _delayed(history: History) -> History:
    """Each change comes just after its time, and so after an edge at that time."""
    times = history.times + 1
    times[0] -= 1
    delayed = History(history.type, times, history.values)
    # The values are the same, so what was worked out from them still holds.
    vars(delayed).update(vars(history) | {"times": times})
    return delayed
