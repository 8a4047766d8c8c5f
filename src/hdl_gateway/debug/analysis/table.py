"""The chosen signals in the cycles before a failure, as a table and as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hdl_gateway.debug.analysis.lookback import (
    between,
    last_write,
    recent,
)
from hdl_gateway.debug.quoting import shortened
from hdl_gateway.hdl.time import format_time
from hdl_gateway.hdl.values.formatting import format_value
from hdl_gateway.waves.conditions.edges import edges as edges_of
from hdl_gateway.waves.conditions.edges import is_bit, levels
from hdl_gateway.waves.conditions.sampling import ClockEdge, Sampler
from hdl_gateway.waves.history import Deltas, History, logic_values, merge_times, rows_differ
from hdl_gateway.waves.pictures.diagram import draw_diagram
from hdl_gateway.waves.signals import Selection
from hdl_gateway.waves.source import Source

COLUMNS = 7
# How far back the table looks for cycles in which something changed.
MAX_CYCLES = 5000
MIN_CYCLES_DRAWN, MAX_CYCLES_DRAWN = 12, 40
MAX_CELL_CHARACTERS = 36


@dataclass(frozen=True)
class Column:
    time: int
    # Whether it shows what the time step led to, and not what it began with.
    is_after: bool

    @property
    def label(self) -> str:
        return format_time(self.time) + "+" * self.is_after

    @property
    def sample(self) -> int:
        return self.time if self.is_after else max(self.time - 1, 0)


class CycleTable:
    def __init__(
        self,
        recording: Source,
        signals: Sequence[Selection],
        clocks: Sequence[tuple[Selection, bool]],
        focus: int,
        failure_time: int,
    ) -> None:
        """The cycles end soon after `focus`, which is before the failure if the test hung."""
        self._recording, self._failure_time = recording, failure_time
        latest = merge_times([each.times for each in recent(recording, signals, focus, COLUMNS)])
        times = latest[-COLUMNS:].tolist()
        self.clock, self.is_rising, self._edges = _ticking(
            recording, clocks, times[0], focus, failure_time
        )
        if self.clock:
            moments = [Column(time, is_after=False) for time in self._edges]
        else:
            moments = [Column(time, is_after=True) for time in times]
        moments = [each for each in moments if each.time < failure_time]
        self._end = moments[-1].time if moments and focus < failure_time else failure_time
        start = moments[0].sample if moments else 0
        histories = between(recording, signals, start, self._end)
        changes = merge_times([history.times for history in histories])
        states = changes.searchsorted([each.sample for each in moments], "right")
        self._may_race = False
        self._races = self._find_races(self.clock, signals, start) if self.clock else {}
        is_raced = [any(each.time in race for race in self._races.values()) for each in moments]
        news = np.flatnonzero(
            (np.diff(states, prepend=-1) != 0) | np.array(is_raced, bool)
        ).tolist()
        last = [Column(failure_time, is_after=False)] if failure_time else []
        if recording.span.end >= failure_time:
            last.append(Column(failure_time, is_after=True))
        earlier = [moments[number] for number in news[len(last) - COLUMNS :]]
        self.columns = [*earlier, *last]
        finals = between(recording, signals, failure_time - 1, failure_time)
        self.cells = [
            [
                *(cell(history, column.sample) for column in earlier),
                *(cell(final, column.sample) for column in last),
            ]
            for history, final in zip(histories, finals, strict=True)
        ]
        for signal, cells in zip(signals, self.cells, strict=True):
            race = self._races.get(signal.name, {})
            for number, column in enumerate(self.columns):
                if not column.is_after and column.time in race:
                    cells[number] = cell(race[column.time], column.time)

    def _find_races(
        self, clock: Selection, signals: Sequence[Selection], start: int
    ) -> dict[str, dict[int, History]]:
        """For each signal that raced with the clock: at which edges, and what was taken then."""
        recording, end = self._recording, self._end
        chosen = {each.name: each for each in (clock, *signals)}
        read = between(recording, list(chosen.values()), start, end)
        histories = dict(zip(chosen, read, strict=True))

        def read_deltas(names: list[str]) -> list[Deltas] | None:
            return recording.deltas([chosen[name] for name in names], start, end)

        sampler = Sampler(histories, start + 1, end + 1, read_deltas, lambda n: chosen[n].wire)
        seen = sampler.sample(chosen, [ClockEdge(clock.name, self.is_rising)])
        times = edges_of(clock.name, histories[clock.name], rising=self.is_rising)
        self._may_race = bool(sampler.unordered)
        races = {}
        for name in sampler.racing:
            taken, plain = seen[name], histories[name]
            before = plain.values[plain.rows_at(times - 1)]
            raced = times[rows_differ(taken.values[taken.rows_at(times)], before)]
            races[name] = dict.fromkeys(raced.tolist(), taken)
        return races

    @property
    def legend(self) -> str:
        edge = "rising" if self.is_rising else "falling"
        rows = f"{edge} edges of {self.clock.name} (repeats left out)" if self.clock else "changes"
        if self.columns[-1].is_after:
            step = "with +, at the end of that time step"
        else:
            step = "with +, after it. The failing time step is not recorded; a debug run shows it"
        if self._races:
            step += f". Where {', '.join(self._races)} raced with the clock, it has the new value"
        if self._may_race:
            step += ". A stimulus that changes at an edge may race with it, and be taken then"
        return (
            f"The last {rows}, then the failure. Values are those just before each time; {step}. "
            "since: the last change before the failure."
        )

    def draw(
        self, signals: Sequence[Selection], marks: Sequence[int], changes: Sequence[int], path: Path
    ) -> bool:
        """Reaches back to the `marks` and `changes` that are near. False if no time has passed."""
        start, end = self.columns[0].time, self._end
        if edges := self._edges:
            near = [time for time in (*marks, *changes) if time > edges[-MAX_CYCLES_DRAWN:][0]]
            dense = min([edges[-MIN_CYCLES_DRAWN:][0], *near])
            # On a slow link, the last cycles may show nothing.
            is_eventful = len({each.time for each in self.columns if each.time >= dense}) > 2
            start = dense if is_eventful else min(start, dense)
        margin = (end - start) // 25 or end // 25
        # Past its end, a recording says nothing.
        start, end = max(start - margin, 0), min(end + margin, self._failure_time)
        if start >= end:
            return False
        traces = [self.clock, *signals] if self.clock else signals
        histories = between(self._recording, traces, start, end)
        named = [(trace.name, history) for trace, history in zip(traces, histories, strict=True)]
        markers = [time for time in (self._failure_time, *marks) if start <= time <= end]
        draw_diagram(named, start, end, markers, None).save(path, compress_level=1)
        return True


def cell(history: History, time: int) -> str:
    text = format_value(history.type, history.at(time).tolist())
    if logic_values(history.type) and text[0].isalpha() and len(set(text)) == 1:
        return text[0]
    return shortened(text, MAX_CELL_CHARACTERS)


def _ticking(
    recording: Source, clocks: Sequence[tuple[Selection, bool]], first: int, focus: int, end: int
) -> tuple[Selection | None, bool, list[int]]:
    """The first clock that runs, and its edges from before `first` up to two past `focus`."""
    for clock, is_rising in dict.fromkeys(clocks):
        (history,) = recent(recording, [clock], min(last_write(recording, clock), end), 3)
        if not is_bit(history) or len(history.times) < 4:
            continue
        period = int(history.times[-1] - history.times[-3])
        start = min(first - period, focus - MAX_CYCLES_DRAWN * period)
        start = max(start, focus - MAX_CYCLES * period)
        (history,) = between(recording, [clock], start, min(focus + 2 * period, end))
        is_active = levels("", history)[0 if is_rising else 1]
        if edges := history.times[1:][is_active[1:] & ~is_active[:-1]].tolist():
            return clock, is_rising, edges
    return None, True, []
