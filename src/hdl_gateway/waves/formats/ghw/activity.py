"""The activity of all signals of a GHW file, noted in one pass over its changes."""

from collections.abc import Sequence

import numpy as np

from hdl_gateway.hdl.time import MAX_TIME
from hdl_gateway.waves.activity import IS_UXW, holds_std_logic
from hdl_gateway.waves.formats.ghw.cycles import Changes
from hdl_gateway.waves.formats.ghw.header import GhwSignal
from hdl_gateway.waves.formats.varints import Numbers
from hdl_gateway.waves.history import Times
from hdl_gateway.waves.signals import Selection, fields_of, whole


class GhwActivity:
    def __init__(self, signals: Sequence[GhwSignal]) -> None:
        count = 1 + max((int(each.ids.max()) for each in signals if len(each.ids)), default=0)
        self._is_logic = np.zeros(count, bool)
        for part in (part for signal in signals for part in fields_of(whole(signal))):
            self._is_logic[scalar_ids(part)] = holds_std_logic(part.type)
        self._last_writes = np.zeros(count, np.int64)
        self._first_unknown = np.full(count, MAX_TIME)

    def observe(self, changes: Changes) -> None:
        """Call it with all changes, in order."""
        self._last_writes[changes.ids] = changes.times
        is_unknown = IS_UXW.take(changes.values, mode="clip") & self._is_logic[changes.ids]
        found = np.flatnonzero(is_unknown & (changes.times > 0))
        np.minimum.at(self._first_unknown, changes.ids[found], changes.times[found])

    def last_writes(self, selection: Selection) -> Times:
        return self._last_writes.take(scalar_ids(selection))

    def first_unknown(self, selection: Selection) -> int | None:
        time = int(self._first_unknown[scalar_ids(selection)].min())
        return None if time == MAX_TIME else time


def scalar_ids(selection: Selection) -> Numbers:
    assert isinstance(selection.signal, GhwSignal)
    assert selection.type
    return selection.signal.ids[selection.offset :][: selection.type.scalar_count]
