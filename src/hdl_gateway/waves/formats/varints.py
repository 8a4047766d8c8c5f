"""LEB128 numbers, as GHW and FST store them: seven bits a byte, lowest first."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]

_MAX_BYTES = 10


class Cursor:
    """Reads on through bytes; raises IndexError at their end."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def has_more(self) -> bool:
        return self.position < len(self.data)

    def byte(self) -> int:
        self.position += 1
        return self.data[self.position - 1]

    def take(self, count: int) -> bytes:
        self.position += count
        if self.position > len(self.data):
            raise IndexError
        return self.data[self.position - count : self.position]

    def unsigned(self) -> int:
        number = 0
        for shift in range(0, 7 * _MAX_BYTES, 7):
            byte = self.byte()
            number |= (byte & 127) << shift
            if byte < 128:
                return number
        raise ValueError("a number is too long")

    def signed(self) -> int:
        start = self.position
        number = self.unsigned()
        sign = 1 << 7 * (self.position - start) - 1
        return (number ^ sign) - sign


def ending_at(raw: Bytes, ends: Numbers, *, signed: bool) -> Numbers:
    """In a run of nothing but numbers, those whose last bytes are at `ends`."""
    top = raw.take(ends)
    numbers: Numbers = ((top << 1).view(np.int8) >> 1 if signed else top).astype(np.int64)
    # Before the first byte, this looks at the last, which must not seem to continue.
    longer = np.flatnonzero((raw.take(ends - 1) > 127) & (ends > 0))
    at = ends[longer] - 1
    for _ in range(_MAX_BYTES - 1):
        if not len(longer):
            break
        numbers[longer] = numbers[longer] << 7 | raw.take(at) & 127
        more = (raw.take(at - 1) > 127) & (at > 0)
        longer, at = longer[more], at[more] - 1
    return numbers


def starting_at(raw: Bytes, starts: Numbers) -> tuple[Numbers, Numbers]:
    """The unsigned numbers that begin at `starts`, and the position after each."""
    low = raw.take(starts)
    numbers, after = (low & 127).astype(np.int64), starts + 1
    longer = np.flatnonzero(low > 127)
    for shift in range(7, 63, 7):
        if not len(longer):
            break
        group = raw.take(after[longer])
        numbers[longer] |= (group & 127).astype(np.int64) << shift
        after[longer] += 1
        longer = longer[group > 127]
    return numbers, after


def all_unsigned(data: bytes) -> Numbers:
    raw = np.frombuffer(data, np.uint8)
    if raw.max(initial=0) < 128:
        return raw.astype(np.int64)
    step = 2**16
    parts = (
        ending_at(raw, first + np.flatnonzero(raw[first : first + step] < 128), signed=False)
        for first in range(0, len(raw), step)
    )
    return np.concatenate(list(parts))
