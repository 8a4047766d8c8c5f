"""When a signal had a value, or what values it had."""

from dataclasses import replace

import numpy as np

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.hdl.logic import Radix, format_bits
from hdl_gateway.hdl.time import MAX_TIME, Time, parse_time
from hdl_gateway.hdl.types import ValueType, binary_point, signedness
from hdl_gateway.hdl.values.formatting import format_value
from hdl_gateway.hdl.values.typed_literals import Bits, Number, read_literal
from hdl_gateway.live import catalogue
from hdl_gateway.live.history import read_labelled
from hdl_gateway.live.replies import SignalScan, ValueInterval
from hdl_gateway.live.simulator import Simulator
from hdl_gateway.vcc.tcl import command
from hdl_gateway.waves.answers import Interval
from hdl_gateway.waves.conditions.evaluate import evaluate
from hdl_gateway.waves.conditions.intervals import Intervals
from hdl_gateway.waves.conditions.tree import Comparison, Condition, Literal, Name
from hdl_gateway.waves.history import History, logic_values

_VALUES_BUDGET = 6000
_DECIMALS = ("decimal", "unsigned")


async def scan(
    simulator: Simulator,
    signal: str,
    find_value: str | None,
    from_time: str | None,
    to_time: str | None,
    radix: Radix,
    limit: int,
) -> SignalScan:
    start = parse_time(from_time or "0")
    end = MAX_TIME if to_time is None else parse_time(to_time)
    if start > end:
        raise GatewayError(f"from_time {from_time} is after to_time {to_time}.")
    await simulator.idle()
    probe = await catalogue.locate(simulator, signal)
    end = min(end, await simulator.require_reached(start))
    labelled = await read_labelled(simulator, probe, start, end)
    history = labelled.history
    values = _first_values(history, radix, limit)

    if find_value is None:
        total, labels = len(history.times), history.times[: len(values) + 1].tolist()
        spans = list(zip(labels, [*labels[1:], MAX_TIME], strict=True))
        shown = len(values)
    else:
        found = _find(probe.path, history, find_value, radix)
        total, shown = len(found), limit
        starts, ends = found.starts[: limit + 1].tolist(), found.ends[: limit + 1].tolist()
        spans = list(zip(starts, ends, strict=True))

    labels = sorted({label for span in spans for label in span} - {MAX_TIME})
    times = dict(zip(labels, await labelled.times_of(labels), strict=True)) | {MAX_TIME: end}
    intervals = [
        ValueInterval(
            Time(times[first]), Time(times[last]), values[n] if find_value is None else None
        )
        for n, (first, last) in enumerate(spans[:shown])
    ]
    rest = ["..."] if len(history.times) > len(values) else []
    reply = SignalScan(
        intervals=tuple(intervals),
        signal=probe.path,
        range=Interval(Time(start), Time(end)),
        value_count=len(history.times),
        result=command(*values, *rest),
    )
    if find_value is not None:
        reply = replace(reply, found=total > 0, match_count=total, find_value=excerpt(find_value))
    if total > shown:
        reply = replace(reply, omitted=total - shown, next_from_time=Time(times[spans[shown][0]]))
    return reply


def _first_values(history: History, radix: Radix, limit: int) -> list[str]:
    values: list[str] = []
    size = 0
    for row in history.values[:limit]:
        text = excerpt(format_value(history.type, row, radix), _VALUES_BUDGET)
        if (size := size + len(text)) > _VALUES_BUDGET and values:
            break
        values.append(text)
    return values


def _find(path: str, history: History, value: str, radix: Radix) -> Intervals:
    if not _has_unknown_digits(history.type, value, radix):
        condition = Condition(value, _equals(path, history.type, value, radix))
        return evaluate(condition, {path: history}, 0, MAX_TIME)
    # Many groups of bits show as X, so the digits are compared, not the bits.
    holds = np.zeros(len(history.times), bool)
    for row in np.flatnonzero(history.unknown):
        holds[row] = _digits(format_value(history.type, history.values[row], radix)) == _digits(
            value
        )
    return Intervals.where(history.times, holds).within(0, MAX_TIME)


def _has_unknown_digits(kind: ValueType, value: str, radix: Radix) -> bool:
    """Whether it is a vector as that radix shows it, such as 1X."""
    if radix not in ("octal", "hexadecimal") or not logic_values(kind):
        return False
    try:
        meaning = read_literal(value, kind, radix)
    except GatewayError:
        return False
    if not isinstance(meaning, Bits) or not meaning.bits.strip("01"):
        return False
    return _digits(format_bits(meaning.bits, radix)) == _digits(value)


def _digits(text: str) -> str:
    return text.strip().replace("_", "").upper().lstrip("0")


def _equals(path: str, kind: ValueType, value: str, radix: Radix) -> Comparison:
    """A decimal radix states the sign, as it does for the values that are shown."""
    word = value.strip()
    if radix not in _DECIMALS or not word.removeprefix("-").isdecimal():
        return Comparison(Name(path), "=", Literal(value, radix))
    if binary_point(kind) and word != "0" and isinstance(read_literal(word, kind), Number):
        raise GatewayError(
            f"{path} is fixed-point, but {radix} shows its bits as a whole number, so {word} could "
            f"be either. Write {word}.0 for the value, or 10#{word} for the bits."
        )
    cast = ""
    if signedness(kind) is not None and (radix == "unsigned") != word.startswith("-"):
        cast = "unsigned" if radix == "unsigned" else "signed"
    return Comparison(Name(path, cast), "=", Literal(value, radix))
