"""What the numbers in a source's histories stand for."""

from dataclasses import dataclass

from hdl_gateway.core.errors import UnsupportedError
from hdl_gateway.hdl.time import MAX_TIME, Time, format_time


@dataclass(frozen=True)
class Timebase:
    """Histories count femtoseconds from 0, unless a dump is too long for that or has an offset."""

    # The femtoseconds in one count, and the time of count 0.
    unit: int = 1
    origin: int = 0

    @staticmethod
    def of_dump(tick: int, last_tick: int, zero_tick: int) -> "Timebase":
        """The finest in which the dump's times fit, with room for the moment after the last."""
        unit = 1
        while last_tick * tick // unit >= MAX_TIME - 1:
            unit *= 1000
        if tick % unit:
            raise ValueError(f"it has {last_tick} time steps, which is too many")
        return Timebase(unit, zero_tick * tick)

    def count(self, time: int) -> int:
        count, rest = divmod(time - self.origin, self.unit)
        if rest:
            raise UnsupportedError(
                f"This file is so long that its times count in steps of {format_time(self.unit)}; "
                f"{format_time(time)} is finer."
            )
        return count

    def time(self, count: int) -> Time:
        return Time(int(count) * self.unit + self.origin)

    def text(self, count: int) -> str:
        return format_time(self.time(count))

    def length(self, counts: int) -> Time:
        return Time(int(counts) * self.unit)


FEMTOSECONDS = Timebase()
