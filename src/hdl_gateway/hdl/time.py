"""Simulation time is an integer count of femtoseconds."""

import re
from fractions import Fraction

from hdl_gateway.core.errors import GatewayError, excerpt

FS = 1
PS = 10**3
NS = 10**6
US = 10**9
MS = 10**12
SEC = 10**15
MAX_TIME = 2**63 - 1

UNITS = {
    "fs": FS,
    "ps": PS,
    "ns": NS,
    "us": US,
    "µs": US,
    "μs": US,
    "ms": MS,
    "s": SEC,
    "sec": SEC,
    "min": 60 * SEC,
    "hr": 3600 * SEC,
}

_TIME = re.compile(
    r"\s*((?:[0-9][0-9_]{0,39}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:e[+-]?[0-9]{1,2})?)"
    r"\s*([a-zµμ]*)\s*"
)


class Time(int):
    """Femtoseconds, which a reply gives as text with a unit."""

    __slots__ = ()

    def as_text(self) -> str:
        return format_time(self)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> object:
        """So that a stored reply comes back with it."""
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(cls, core_schema.int_schema())


def parse_time(text: str, bare_unit: int | None = None) -> int:
    """Reads `100ns` or `1.5 us` exactly. A bare number other than 0 needs `bare_unit`.

    >>> parse_time("1.5 ns")
    1500000
    """
    if (time := _femtoseconds(text, bare_unit)) > MAX_TIME:
        raise GatewayError(f"The time {text!r} is past the end of simulation time (9223 sec).")
    return time


def parse_signed_time(text: str) -> int:
    """As `parse_time`, but of any sign and size, as a value or a time in a dump may be."""
    rest = text.strip().removeprefix("-")
    return _femtoseconds(rest, None) * (1 if rest == text.strip() else -1)


def _femtoseconds(text: str, bare_unit: int | None) -> int:
    match = _TIME.fullmatch(text.lower())
    if not match or (match[2] and match[2] not in UNITS):
        raise GatewayError(
            f"{excerpt(text)!r} is not a time. Write a number and a unit "
            "(fs, ps, ns, us, ms or sec), such as '100 ns'."
        )
    digits = match[1].replace("_", "")
    number = int(digits) if digits.isdigit() else Fraction(digits)
    unit = UNITS[match[2]] if match[2] else bare_unit
    if unit is None and number:
        raise GatewayError(f"The time {text!r} has no unit. Write, say, '{text.strip()} ns'.")
    time = number * (unit or 1)
    if time.denominator != 1:
        raise GatewayError(f"The time {text!r} is finer than 1 fs.")
    return int(time)


def format_time(time: int) -> str:
    """Exact text, in ns unless a finer unit is needed, so that times compare at a glance.

    >>> format_time(3_890_000_000), format_time(1_500_000)
    ('3890 ns', '1500 ps')
    """
    if abs(time) > MAX_TIME and time % SEC == 0:
        return f"{time // SEC} sec"
    if time % NS == 0:
        return f"{time // NS} ns"
    return f"{time // PS} ps" if time % PS == 0 else f"{time} fs"
