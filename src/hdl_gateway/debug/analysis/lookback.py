"""Looking back from a failure, over a waveform source."""

from collections.abc import Sequence

import numpy as np

from hdl_gateway.hdl.paths import Index
from hdl_gateway.hdl.time import NS
from hdl_gateway.hdl.types import Array, is_string
from hdl_gateway.waves.history import History, merge_times
from hdl_gateway.waves.signals import Selection, fields_of
from hdl_gateway.waves.source import Source

ELEMENTS_SHOWN = 2
MAX_PARTS_SHOWN = 4


def between(source: Source, signals: Sequence[Selection], start: int, end: int) -> list[History]:
    """Each begins at `start`. Times outside the source stand for its first or last."""
    start, end = (min(max(time, 0), source.span.end) for time in (start, end))
    found = (each.between(start, end) for each in source.histories(signals, start, end))
    return [History(each.type, np.maximum(each.times, start), each.values) for each in found]


def recent(source: Source, signals: Sequence[Selection], end: int, changes: int) -> list[History]:
    """Reaching back from `end` until they hold so many changes, or to the start."""
    width = 100 * NS
    while True:
        found = between(source, signals, end - width, end)
        if width >= end or len(merge_times([each.times for each in found])) > changes:
            return found
        width *= 8


def last_write(source: Source, signal: Selection) -> int:
    """0 for never."""
    return int(source.activity.last_writes(signal).max())


def last_change(source: Source, signal: Selection, end: int) -> int:
    """When it took the value that it has at `end`."""
    return int(recent(source, [signal], min(end, last_write(source, signal)), 1)[0].times[-1])


def parts_to_show(source: Source, signal: Selection) -> list[Selection]:
    """Of a memory or another array, the elements that were written last."""
    kind = signal.type
    if not isinstance(kind, Array) or kind.logic_values or is_string(kind):
        return [signal]
    written = source.activity.last_writes(signal).reshape(len(kind.indices), -1).max(axis=1)
    latest = sorted(np.argsort(-written, kind="stable")[:ELEMENTS_SHOWN].tolist())
    elements = (signal.part((Index(kind.indices[position]),)) for position in latest)
    fields = (field for element in elements for field in fields_of(element))
    return [part for field in fields for part in parts_to_show(source, field)][:MAX_PARTS_SHOWN]
