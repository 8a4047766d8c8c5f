"""When each signal of a source was last written, and first unknown."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from hdl_gateway.hdl.logic import LOGIC_VALUES
from hdl_gateway.hdl.types import Array, ValueType
from hdl_gateway.waves.history import History, Mask, Times, logic_values
from hdl_gateway.waves.signals import Selection

if TYPE_CHECKING:
    from hdl_gateway.waves.source import Source

# By position in std_ulogic. Z and - are values that a design drives on purpose.
IS_UXW = np.array([letter in "UXW" for letter in LOGIC_VALUES])


class Activity(Protocol):
    def last_writes(self, selection: Selection) -> Times:
        """When each scalar was last written, if only for some delta cycles; 0 for never."""

    def first_unknown(self, selection: Selection) -> int | None:
        """When, after time 0, a bit of it was first given U, X or W."""


class ActivityFromHistories:
    """For a source that has no quicker way than to read each signal that is asked about."""

    def __init__(self, source: "Source") -> None:
        self._source = source

    def last_writes(self, selection: Selection) -> Times:
        history = self._history(selection)
        is_other = history.values[::-1] != history.values[-1]
        times: Times = history.times[-is_other.argmax(axis=0)] * is_other.any(axis=0)
        return times

    def first_unknown(self, selection: Selection) -> int | None:
        history = self._history(selection)
        rows = np.flatnonzero(uxw_rows(history)[1:])
        return int(history.times[rows[0] + 1]) if len(rows) else None

    def _history(self, selection: Selection) -> History:
        span = self._source.span
        return self._source.histories([selection], span.start, span.end)[0]


def uxw_rows(history: History) -> Mask:
    """The rows in which a bit is U, X or W."""
    if not holds_std_logic(history.type):
        return np.zeros(len(history.times), bool)
    return np.asarray(IS_UXW[history.values].any(axis=1))


def holds_std_logic(kind: ValueType | None) -> bool:
    while isinstance(kind, Array):
        kind = kind.element
    return kind is not None and logic_values(kind) == LOGIC_VALUES
