"""The body of a GHW file: the scalars that changed in each simulation cycle.

It is a run of pairs. A pair (0, n) starts a cycle n ticks after the one before; any other pair is
the step from one scalar's id to the next, and that scalar's value. The pair (0, -1) ends the run.
GHDL writes each 0 as it ends the cycle before, so a growing file ends with a lone 0.
"""

from dataclasses import dataclass, replace

import numpy as np

from hdl_gateway.core.errors import LimitError
from hdl_gateway.hdl.time import MAX_TIME
from hdl_gateway.waves.formats.ghw.header import FLOAT, POSITION, SIGNED, Header, read_value
from hdl_gateway.waves.formats.varints import Cursor, Numbers, ending_at

# Below this, numpy's cost per call outweighs its speed.
_MIN_BULK_BYTES = 400


class TooLongError(LimitError):
    pass


@dataclass(frozen=True)
class Changes:
    """Whole cycles. Entry n says that scalar `ids[n]` took `values[n]` at `times[n]`.

    Each cycle begins with an entry whose id is 0, which stands for no scalar.
    """

    times: Numbers
    ids: Numbers
    values: Numbers
    # The bytes used, up to the 0 that ends the last whole cycle.
    size: int
    last_time: int
    is_finished: bool


class Decoder:
    def __init__(self, header: Header, scale: int) -> None:
        """`scale` is the counts of time in one of the file's steps."""
        self._scale = scale
        self._encodings = header.encodings
        self._encoding_list: list[int] = header.encodings.tolist()
        self._has_odd_scalars = bool(np.isin(header.encodings, (POSITION, FLOAT)).any())
        counts = header.literal_counts
        self._masks = np.where((counts > 0) & (header.encodings != SIGNED), 127, -1)
        self._highest = np.where(counts > 0, counts - 1, np.iinfo(np.int64).max)

    def decode(self, data: bytes, time: int) -> Changes:
        """`data` starts with a 0, and follows a cycle at `time`. Raises ValueError if damaged."""
        time //= self._scale
        changes = self._in_bulk(data, time) if len(data) >= _MIN_BULK_BYTES else None
        changes = changes or self._one_by_one(data, time)
        if (changes.values > self._highest.take(changes.ids)).any():
            raise ValueError("a value does not fit its signal")
        if self._scale == 1:
            return changes
        last_time = self.count(changes.last_time)
        return replace(changes, times=changes.times * self._scale, last_time=last_time)

    def count(self, steps: int) -> int:
        if self._scale > 1 and steps * self._scale >= MAX_TIME - 1:
            raise TooLongError("The recording is longer than 9223 sec. The wave_ tools read it.")
        return steps * self._scale

    def _in_bulk(self, data: bytes, time: int) -> Changes | None:
        """None if a value is not LEB128, as a real or a position over 127 is not."""
        raw = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(raw < 128)
        steps = ending_at(raw, ends[::2], signed=False)
        marks = np.flatnonzero(steps == 0)
        if len(marks) < 2:
            return None
        values = ending_at(raw, ends[1::2], signed=True)
        gaps = values[marks[:-1]]
        if len(stops := np.flatnonzero(gaps < 0)):
            marks, gaps = marks[: stops[0] + 1], gaps[: stops[0]]
        count = int(marks[-1])
        size = int(ends[2 * count])
        steps, values, lengths = steps[:count], values[:count], np.diff(marks)
        totals = steps.cumsum()
        ids = totals - totals[marks[:-1]].repeat(lengths)
        if not count or not 0 <= ids.min() <= ids.max() < len(self._encodings):
            return None
        if self._has_odd_scalars:
            encodings = self._encodings.take(ids)
            positions = np.flatnonzero(encodings == POSITION)
            if (encodings == FLOAT).any() or (raw[ends[2 * positions] + 1] > 127).any():
                return None
        values &= self._masks.take(ids)
        times = time + gaps.cumsum()
        return Changes(times.repeat(lengths), ids, values, size, int(times[-1]), _ends(data, size))

    def _one_by_one(self, data: bytes, time: int) -> Changes:
        encodings, cursor = self._encoding_list, Cursor(data)
        times: list[int] = []
        ids: list[int] = []
        values: list[int] = []
        size = 0
        try:
            while not _ends(data, size):
                cursor.position = size + 1
                if (gap := cursor.signed()) < 0:
                    raise ValueError("time runs backwards")
                at, scalar = cursor.position, 0
                ids.append(0)
                values.append(0)
                while step := data[at]:
                    at += 1
                    if step > 127:
                        cursor.position = at - 1
                        step, at = cursor.unsigned(), cursor.position
                    scalar += step
                    if scalar >= len(encodings):
                        raise ValueError("a change names no signal")
                    ids.append(scalar)
                    if encodings[scalar] < SIGNED:
                        values.append(data[at])
                        at += 1
                    else:
                        cursor.position = at
                        values.append(read_value(cursor, encodings[scalar]))
                        at = cursor.position
                size, time = at, time + gap
                times += [time] * (len(ids) - len(times))
        except IndexError:
            del ids[len(times) :], values[len(times) :]
        columns = np.array([times, ids, values], np.int64)
        return Changes(columns[0], columns[1], columns[2], size, time, _ends(data, size))


def _ends(data: bytes, position: int) -> bool:
    return data[position : position + 2] == b"\0\x7f"
