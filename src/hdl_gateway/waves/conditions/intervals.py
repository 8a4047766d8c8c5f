"""Sets of times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdl_gateway.hdl.time import MAX_TIME
from hdl_gateway.waves.answers import Interval
from hdl_gateway.waves.history import Mask, Times, merge_times
from hdl_gateway.waves.source import Window


@dataclass(frozen=True, eq=False)
class Intervals:
    """Disjoint and in order; each end is excluded. An instant, such as an edge, lasts 1 fs."""

    starts: Times
    ends: Times
    are_instants: bool = False

    @staticmethod
    def where(times: Times, holds: Mask) -> "Intervals":
        """From a truth that is `holds[n]` from `times[n]` on."""
        flips = times[np.flatnonzero(np.diff(holds, prepend=False))]
        if len(flips) % 2:
            flips = np.append(flips, MAX_TIME)
        return Intervals(flips[::2], flips[1::2])

    @staticmethod
    def instants(times: Times) -> "Intervals":
        return Intervals(times, times + 1, are_instants=True)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def duration(self) -> int:
        return int((self.ends - self.starts).sum())

    def contains(self, times: Times) -> Mask:
        inside: Mask = self.starts.searchsorted(times, "right") > self.ends.searchsorted(
            times, "right"
        )
        return inside

    def within(self, start: int, stop: int) -> "Intervals":
        """Cut to the times from `start` up to, but without, `stop`."""
        kept = slice(self.ends.searchsorted(start, "right"), self.starts.searchsorted(stop))
        starts, ends = np.maximum(self.starts[kept], start), np.minimum(self.ends[kept], stop)
        count = len(starts) if start < stop else 0
        return Intervals(starts[:count], ends[:count], self.are_instants)

    def complement(self) -> "Intervals":
        starts, ends = np.append(0, self.ends), np.append(self.starts, MAX_TIME)
        kept = starts < ends
        return Intervals(starts[kept], ends[kept])

    def intersection(self, other: "Intervals") -> "Intervals":
        few, many = sorted((self, other), key=len)
        first = many.ends.searchsorted(few.starts, "right")
        counts = many.starts.searchsorted(few.ends) - first
        of_few = np.repeat(np.arange(len(few)), counts)
        of_many = np.arange(len(of_few)) + (first - counts.cumsum() + counts)[of_few]
        return Intervals(
            np.maximum(few.starts[of_few], many.starts[of_many]),
            np.minimum(few.ends[of_few], many.ends[of_many]),
            self.are_instants or other.are_instants,
        )

    @staticmethod
    def union(parts: Sequence["Intervals"]) -> "Intervals":
        if all(part.are_instants for part in parts):
            return Intervals.instants(merge_times([part.starts for part in parts]))
        gaps = parts[0].complement()
        for part in parts[1:]:
            gaps = gaps.intersection(part.complement())
        return gaps.complement()

    def page(self, window: Window, limit: int, offset: int = 0) -> list[Interval]:
        """An instant ends where it starts; none ends after the window."""
        page = slice(offset, offset + limit)
        ends = self.starts[page] if self.are_instants else np.minimum(self.ends[page], window.end)
        time = window.timebase.time
        return [
            Interval(time(start), time(end))
            for start, end in zip(self.starts[page].tolist(), ends.tolist(), strict=True)
        ]
