"""Exact times of changes, from a host that only says how many changes a range holds.

All the ranges are halved side by side, one round trip a level, so the number of round trips
depends on the span of time and not on the number of changes. Counting misses no pulse.
"""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

# For each (after, until), the number of changes later than `after` and no later than `until`.
CountChanges = Callable[[Sequence[tuple[int, int]]], Awaitable[list[int]]]


class InconsistentCountsError(Exception):
    pass


@dataclass(frozen=True)
class _Span:
    """Changes number `before` + 1 to `through` lie in the ticks (after, until]."""

    after: int
    until: int
    before: int
    through: int

    def cut(self) -> int:
        """Designs change at round times, so the roundest tick near the middle is tried first."""
        step: int = 10 ** len(str(self.until))
        while (self.until - 1) // step * step <= self.after:
            step //= 10
        is_one_cell = self.until % (10 * step) == 0 and self.until - self.after == 10 * step
        if is_one_cell:
            return self.until - 1
        first, last = self.after // step + 1, (self.until - 1) // step
        return (first + last) // 2 * step


async def find_ticks(
    wanted: Iterable[int], total: int, start: int, end: int, count: CountChanges
) -> dict[int, int]:
    """The tick of each wanted change, numbered from 1, of the `total` in (start, end]."""
    numbers = sorted(set(wanted))
    ticks: dict[int, int] = {}
    spans = [_Span(start, end, 0, total)]
    while spans:
        open_spans = []
        for span in spans:
            inside = slice(bisect_right(numbers, span.before), bisect_right(numbers, span.through))
            if inside.start == inside.stop:
                continue
            if span.until - span.after > 1:
                open_spans.append(span)
            elif span.until == span.after:
                raise InconsistentCountsError
            else:
                ticks.update(dict.fromkeys(numbers[inside], span.until))
        cuts = [span.cut() for span in open_spans]
        ranges = [(span.after, cut) for span, cut in zip(open_spans, cuts, strict=True)]
        spans = []
        for span, cut, found in zip(open_spans, cuts, await count(ranges), strict=True):
            middle = span.before + found
            if not span.before <= middle <= span.through:
                raise InconsistentCountsError
            spans.append(_Span(span.after, cut, span.before, middle))
            spans.append(_Span(cut, span.until, middle, span.through))
    return ticks
