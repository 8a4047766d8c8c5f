"""What the queries ask of a file or a live simulation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from hdl_gateway.errors import GatewayError
from hdl_gateway.hdl.time import format_time
from hdl_gateway.waves.history import Budget, History
from hdl_gateway.waves.messages import Reply
from hdl_gateway.waves.signals import Selection, Signal, SignalIndex


@dataclass(frozen=True)
class Span:
    """The first and the last time for which a source has values."""

    start: int
    end: int
    # Why the run may have gone on after `end`; empty if the source is whole.
    partial: str = ""

    def check(self, time: int) -> None:
        if not self.start <= time <= self.end:
            raise GatewayError(
                f"There are no values at {format_time(time)}: the source runs from "
                f"{format_time(self.start)} to {format_time(self.end)}. {self.partial}".strip()
            )

    def window(self, from_time: int | None, to_time: int | None) -> "Window":
        """`to_time` is excluded, unless it equals `from_time`. With none, the last time counts."""
        start = max(from_time or 0, self.start)
        self.check(start)
        if to_time is None or to_time > self.end:
            return Window(start, self.end + 1, self.end)
        if to_time < start:
            raise GatewayError(
                f"to_time, {format_time(to_time)}, is before the start, {format_time(start)}."
            )
        return Window(start, max(to_time, start + 1), to_time)


@dataclass(frozen=True)
class Window:
    """The times from `start` up to, but without, `stop`."""

    start: int
    stop: int
    # The end as replies show it, and as durations count it.
    end: int

    def as_reply(self) -> Reply:
        return {"start": format_time(self.start), "end": format_time(self.end)}


class Source(Protocol):
    @property
    def index(self) -> SignalIndex: ...

    @property
    def span(self) -> Span: ...

    def histories(self, selections: Sequence[Selection], start: int, end: int) -> list[History]:
        """Each covers `start` to `end`, both included, and may cover more."""


class WaveFile(Protocol):
    """The reader of one format. It raises GatewayError for a file that it cannot read."""

    # Whether a short range costs much less than the whole.
    can_seek: bool
    # The femtoseconds in one step of its times.
    tick: int

    @property
    def signals(self) -> Sequence[Signal]: ...

    def read_span(self) -> Span: ...

    def read(
        self, selections: Sequence[Selection], start: int, end: int, budget: Budget
    ) -> list[History]: ...

    def viewer_names(self, selection: Selection) -> list[str]:
        """The variables that make it up, as the file spells them."""

    def close(self) -> None: ...


def read_window(source: Source, selections: Sequence[Selection], window: Window) -> list[History]:
    """From 1 fs early, so that an edge at the window's start is seen."""
    start = max(window.start - 1, source.span.start)
    return source.histories(selections, start, window.stop - 1)
