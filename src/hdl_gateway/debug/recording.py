"""A test's waveform file, and what an explanation asks of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.debug.circuit import fields_of
from hdl_gateway.hdl.logic import LOGIC_VALUES
from hdl_gateway.hdl.paths import Index, SignalPath
from hdl_gateway.hdl.time import MAX_TIME, NS
from hdl_gateway.hdl.types import Array, ValueType, is_string
from hdl_gateway.waves.formats.ghw.cycles import Changes
from hdl_gateway.waves.formats.ghw.header import GhwSignal
from hdl_gateway.waves.formats.ghw.reader import GhwReader
from hdl_gateway.waves.formats.varints import Numbers
from hdl_gateway.waves.history import Budget, Deltas, History, Mask, logic_values, merge_times
from hdl_gateway.waves.signals import Selection, Signal, whole

ELEMENTS_SHOWN = 2
MAX_PARTS_SHOWN = 4

# Z and - are values that a design drives on purpose.
_IS_UNKNOWN = np.array([letter in "UXW" for letter in LOGIC_VALUES])


class Recording(ABC):
    signals: Sequence[Signal]
    left_out: Sequence[SignalPath]
    end: int

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def histories(self, signals: Sequence[Selection], start: int, end: int) -> list[History]:
        """Times outside the recording stand for its first or last."""

    @abstractmethod
    def written(self, signal: Selection) -> Numbers:
        """When each scalar was last written, if only for some delta cycles; 0 for never."""

    @abstractmethod
    def first_unknown(self, signal: Selection) -> int | None:
        """When, after time 0, a bit of it was first given U, X or W."""

    @abstractmethod
    def wire(self, signal: Selection) -> bytes:
        """The same for names that the file has joined into one signal."""

    def deltas(self, signals: Sequence[Selection], start: int, end: int) -> list[Deltas] | None:
        """As `histories`; None if the file keeps only the outcome of each time step."""
        return None

    def recent(self, signals: Sequence[Selection], end: int, changes: int) -> list[History]:
        """Reaching back from `end` until they hold so many changes, or to the start."""
        width = 100 * NS
        while True:
            found = self.histories(signals, end - width, end)
            if width >= end or len(merge_times([each.times for each in found])) > changes:
                return found
            width *= 8

    def last_written(self, signal: Selection) -> int:
        return int(self.written(signal).max())

    def last_change(self, signal: Selection, end: int) -> int:
        """When it took the value that it has at `end`."""
        return int(self.recent([signal], min(end, self.last_written(signal)), 1)[0].times[-1])

    def parts_to_show(self, signal: Selection) -> list[Selection]:
        """Of a memory or another array, the elements that were written last."""
        kind = signal.type
        if not isinstance(kind, Array) or kind.logic_values or is_string(kind):
            return [signal]
        written = self.written(signal).reshape(len(kind.indices), -1).max(axis=1)
        latest = sorted(np.argsort(-written, kind="stable")[:ELEMENTS_SHOWN].tolist())
        elements = (signal.part((Index(kind.indices[position]),)) for position in latest)
        fields = (field for element in elements for field in fields_of(element))
        return [part for field in fields for part in self.parts_to_show(field)][:MAX_PARTS_SHOWN]


class _Ghw(Recording):
    """Notes what it must know of all signals in the one pass that indexes the file."""

    def __init__(self, path: Path) -> None:
        self._reader = GhwReader(path)
        self.signals = signals = self._reader.signals
        self.left_out = self._reader.left_out
        count = 1 + max((int(each.ids.max()) for each in signals if len(each.ids)), default=0)
        self._is_logic = np.zeros(count, bool)
        for part in (part for signal in signals for part in fields_of(whole(signal))):
            self._is_logic[_ids(part)] = _holds_logic(part.type)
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

    def deltas(self, signals: Sequence[Selection], start: int, end: int) -> list[Deltas] | None:
        if not self._reader.keeps_deltas():
            return None
        parts = [(each.type, _ids(each)) for each in signals if each.type]
        return self._reader.deltas(parts, max(start, 0), max(end, 0), Budget())

    def written(self, signal: Selection) -> Numbers:
        return self._last_written.take(_ids(signal))

    def first_unknown(self, signal: Selection) -> int | None:
        time = int(self._first_unknown[_ids(signal)].min())
        return None if time == MAX_TIME else time

    def wire(self, signal: Selection) -> bytes:
        return _ids(signal).tobytes()

    def _observe(self, changes: Changes) -> None:
        self._last_written[changes.ids] = changes.times
        is_unknown = _IS_UNKNOWN.take(changes.values, mode="clip") & self._is_logic[changes.ids]
        found = np.flatnonzero(is_unknown & (changes.times > 0))
        np.minimum.at(self._first_unknown, changes.ids[found], changes.times[found])


class _Dump(Recording):
    """For the designs that make GHDL crash when it writes GHW."""

    def __init__(self, path: Path, workspace: Workspace) -> None:
        # Seldom needed, and slow to import.
        from hdl_gateway.waves.pool.files import Files
        from hdl_gateway.waves.pool.store import DiskCache

        self._files = Files(DiskCache(workspace))
        self._source = self._files.open(path)
        self.signals = list(self._source.index.by_path.values())
        self.left_out = self._source.index.left_out
        self.end = self._source.span.end

    def close(self) -> None:
        self._files.close()

    def histories(self, signals: Sequence[Selection], start: int, end: int) -> list[History]:
        start, end = (min(max(time, 0), self.end) for time in (start, end))
        found = self._source.histories(signals, start, end)
        return [History(each.type, np.maximum(each.times, start), each.values) for each in found]

    def written(self, signal: Selection) -> Numbers:
        (history,) = self.histories([signal], 0, self.end)
        is_other = history.values[::-1] != history.values[-1]
        times: Numbers = history.times[-is_other.argmax(axis=0)] * is_other.any(axis=0)
        return times

    def first_unknown(self, signal: Selection) -> int | None:
        (history,) = self.histories([signal], 0, self.end)
        rows = np.flatnonzero(unknown_rows(history)[1:])
        return int(history.times[rows[0] + 1]) if len(rows) else None

    def wire(self, signal: Selection) -> bytes:
        return signal.name.encode()


def open_recording(path: Path, workspace: Workspace) -> Recording:
    return _Ghw(path) if path.suffix == ".ghw" else _Dump(path, workspace)


def unknown_rows(history: History) -> Mask:
    if not _holds_logic(history.type):
        return np.zeros(len(history.times), bool)
    return np.asarray(_IS_UNKNOWN[history.values].any(axis=1))


def _ids(selection: Selection) -> Numbers:
    assert isinstance(selection.signal, GhwSignal)
    assert selection.type
    return selection.signal.ids[selection.offset :][: selection.type.scalar_count]


def _holds_logic(kind: ValueType | None) -> bool:
    while isinstance(kind, Array):
        kind = kind.element
    return kind is not None and logic_values(kind) == LOGIC_VALUES
