"""A test's GHW file, with what one pass tells of every signal."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hdl_gateway.hdl.logic import LOGIC_VALUES
from hdl_gateway.hdl.paths import Index
from hdl_gateway.hdl.time import MAX_TIME, NS
from hdl_gateway.hdl.types import Array
from hdl_gateway.triage.circuit import fields_of
from hdl_gateway.waves.ghw.cycles import Changes
from hdl_gateway.waves.ghw.header import GhwSignal
from hdl_gateway.waves.ghw.reader import GhwReader
from hdl_gateway.waves.history import Budget, History, Mask, logic_values, merge_times
from hdl_gateway.waves.signals import Selection, whole
from hdl_gateway.waves.values import is_string
from hdl_gateway.waves.varints import Numbers

ELEMENTS_SHOWN = 2

# Z and - are values that a design drives on purpose.
_IS_UNKNOWN = np.array([letter in "UXW" for letter in LOGIC_VALUES])


class Recording:
    def __init__(self, path: Path) -> None:
        self._reader = GhwReader(path)
        self.signals = self._reader.signals
        count = 1 + max((int(each.ids.max()) for each in self.signals if len(each.ids)), default=0)
        self._is_logic = np.zeros(count, bool)
        for part in (part for signal in self.signals for part in fields_of(whole(signal))):
            self._is_logic[_ids(part)] = _holds_logic(part)
        self._last_written = np.zeros(count, np.int64)
        self._first_unknown = np.full(count, MAX_TIME)
        try:
            self._reader.refresh(self._observe)
        except BaseException:
            self.close()
            raise
        self.end = self._reader.end_time

    def close(self) -> None:
        self._reader.close()

    def histories(self, signals: Sequence[Selection], start: int, end: int) -> list[History]:
        parts = [(each.type, _ids(each)) for each in signals if each.type]
        return self._reader.histories(parts, max(start, 0), max(end, 0), Budget())

    def recent(self, signals: Sequence[Selection], end: int, changes: int) -> list[History]:
        """Reaching back from `end` until they hold so many changes, or to the start."""
        width = 100 * NS
        while True:
            found = self.histories(signals, end - width, end)
            if width >= end or len(merge_times([each.times for each in found])) > changes:
                return found
            width *= 8

    def last_written(self, signal: Selection) -> int:
        """Costs nothing, but counts a pulse that lasted only for delta cycles."""
        return int(self._last_written[_ids(signal)].max())

    def last_change(self, signal: Selection, end: int) -> int:
        """When it took the value that it has at `end`."""
        return int(self.recent([signal], min(end, self.last_written(signal)), 1)[0].times[-1])

    def first_unknown(self, signal: Selection) -> int | None:
        """When, after time 0, a bit of it was first given U, X or W."""
        time = int(self._first_unknown[_ids(signal)].min())
        return None if time == MAX_TIME else time

    def unknown_rows(self, signal: Selection, history: History) -> Mask:
        values = history.values[:, self._is_logic[_ids(signal)]]
        return np.asarray(_IS_UNKNOWN[values].any(axis=1))

    def wire(self, signal: Selection) -> bytes:
        """The same for names that GHDL has joined into one signal."""
        return _ids(signal).tobytes()

    def parts_to_show(self, signal: Selection) -> list[Selection]:
        """Of a memory or another array, the elements that were written last."""
        kind = signal.type
        if not isinstance(kind, Array) or kind.logic_values or is_string(kind):
            return [signal]
        written = self._last_written[_ids(signal)].reshape(len(kind.indices), -1).max(axis=1)
        latest = sorted(np.argsort(-written, kind="stable")[:ELEMENTS_SHOWN].tolist())
        elements = (signal.part((Index(kind.indices[position]),)) for position in latest)
        fields = (field for element in elements for field in fields_of(element))
        return [part for field in fields for part in self.parts_to_show(field)][:4]

    def _observe(self, changes: Changes) -> None:
        self._last_written[changes.ids] = changes.times
        is_unknown = _IS_UNKNOWN.take(changes.values, mode="clip") & self._is_logic[changes.ids]
        found = np.flatnonzero(is_unknown & (changes.times > 0))
        np.minimum.at(self._first_unknown, changes.ids[found], changes.times[found])


def _ids(selection: Selection) -> Numbers:
    assert isinstance(selection.signal, GhwSignal)
    assert selection.type
    return selection.signal.ids[selection.offset :][: selection.type.scalar_count]


def _holds_logic(selection: Selection) -> bool:
    kind = selection.type
    while isinstance(kind, Array):
        kind = kind.element
    return kind is not None and logic_values(kind) == LOGIC_VALUES
