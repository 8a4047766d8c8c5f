"""Two sources on one timebase."""

from collections.abc import Sequence

import numpy as np

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.waves.history import History
from hdl_gateway.waves.signals import Selection
from hdl_gateway.waves.source import Source, TimeSpan
from hdl_gateway.waves.timebase import FEMTOSECONDS, Timebase


def common_span(spans: Sequence[TimeSpan]) -> TimeSpan:
    start = max(span.timebase.time(span.start) for span in spans)
    end = min(span.timebase.time(span.end) for span in spans)
    if start > end:
        raise GatewayError("The two sources have no time in common.")
    base = FEMTOSECONDS
    if any(span.timebase != base for span in spans):
        base = Timebase(min(span.timebase.unit for span in spans), start)
    return TimeSpan(base.count(start), (end - base.origin) // base.unit, timebase=base)


def aligned_histories(
    source: Source, selections: Sequence[Selection], start: int, end: int, timebase: Timebase
) -> list[History]:
    """As `Source.histories`, but all times are counts of `timebase`, which is no coarser."""
    own = source.span.timebase
    if own == timebase:
        return source.histories(selections, start, end)
    first, last = ((timebase.time(count) - own.origin) // own.unit for count in (start, end))
    offset = (own.time(first) - timebase.origin) // timebase.unit
    aligned = []
    for each in source.histories(selections, first, last):
        times = (np.maximum(each.times, first) - first) * (own.unit // timebase.unit) + offset
        aligned.append(History(each.type, times, each.values))
    return aligned
