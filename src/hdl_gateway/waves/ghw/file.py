"""A GHW file as a source of histories."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hdl_gateway.hdl.paths import Index, SignalPath, Slice
from hdl_gateway.hdl.types import Array, Record, ValueType
from hdl_gateway.waves.ghw.header import GhwSignal
from hdl_gateway.waves.ghw.reader import GhwReader
from hdl_gateway.waves.history import Budget, History
from hdl_gateway.waves.signals import Selection
from hdl_gateway.waves.source import Span

_UNFINISHED = "GHDL has not closed the file: its run is still going, or was killed."


class GhwFile:
    can_seek = True
    tick = 1

    def __init__(self, path: Path) -> None:
        self._reader = GhwReader(path)
        self._is_indexed = False
        self.signals = self._reader.signals

    def close(self) -> None:
        self._reader.close()

    def read_span(self) -> Span:
        reader = self._indexed()
        return Span(reader.start_time, reader.end_time, "" if reader.is_finished else _UNFINISHED)

    def read(
        self, selections: Sequence[Selection], start: int, end: int, budget: Budget
    ) -> list[History]:
        parts = []
        for each in selections:
            assert isinstance(each.signal, GhwSignal)
            assert each.type
            parts.append((each.type, each.signal.ids[each.offset :][: each.type.scalar_count]))
        return self._indexed().histories(parts, start, end, budget)

    def viewer_names(self, selection: Selection) -> list[str]:
        assert selection.type
        path = tuple(step for step in selection.path if not isinstance(step, Slice))
        return list(_leaves(path, selection.type))

    def _indexed(self) -> GhwReader:
        # Once only, so that a growing file keeps the span that was reported.
        if not self._is_indexed:
            self._reader.refresh()
            self._is_indexed = True
        return self._reader


def _leaves(path: SignalPath, kind: ValueType) -> Iterator[str]:
    if isinstance(kind, Record):
        for name, field in kind.fields:
            yield from _leaves((*path, name), field)
    elif isinstance(kind, Array) and not kind.logic_values:
        for index in kind.indices:
            yield from _leaves((*path, Index(index)), kind.element)
    else:
        steps = (f"[{step.value}]" if isinstance(step, Index) else f".{step}" for step in path)
        bounds = f"[{kind.left}:{kind.right}]" if isinstance(kind, Array) else ""
        yield "top" + "".join(steps) + bounds
