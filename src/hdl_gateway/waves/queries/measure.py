"""Figures about one signal, or about the time from one condition to another."""

from typing import Literal

import numpy as np

from hdl_gateway.core.replies import as_data
from hdl_gateway.hdl.logic import Radix
from hdl_gateway.hdl.time import SEC
from hdl_gateway.hdl.types import Enumeration, has_unknown_point, is_untyped
from hdl_gateway.waves.conditions.compare import numbers
from hdl_gateway.waves.conditions.edges import edges, is_bit, levels, once_initialised
from hdl_gateway.waves.conditions.evaluate import clocks_of, evaluate
from hdl_gateway.waves.conditions.grammar import parse_condition
from hdl_gateway.waves.conditions.intervals import Intervals
from hdl_gateway.waves.conditions.sampling import Clock
from hdl_gateway.waves.history import (
    OPEN_ENUMERATION,
    History,
    Mask,
    Scalars,
    Times,
    logic_values,
    rows_differ,
)
from hdl_gateway.waves.pool.messages import Reply
from hdl_gateway.waves.queries.shared import (
    caveats,
    left_out,
    read_for,
    sampler_for,
    select,
    value_text,
)
from hdl_gateway.waves.source import Source, Window, read_window
from hdl_gateway.waves.timebase import Timebase

Pairing = Literal["next", "in_order"]

MAX_STATES = 64
MAX_TRANSITIONS = 100

# A signal that is no enumeration counts as a state if it is this narrow, with this few values.
_MAX_STATE_SCALARS = 64
_MAX_PLAIN_STATES = 16


def measure_signal(
    source: Source, *, signal: str, from_time: int | None, to_time: int | None, radix: Radix | None
) -> Reply:
    (selection,) = select(source, [signal], 1).values()
    window = source.span.window(from_time, to_time)
    history = once_initialised(read_window(source, [selection], window)[0])
    inside = history.between(window.start, window.stop - 1)
    reply = {
        "signal": selection.name,
        "changes": int((history.times[1:] >= window.start).sum()),
        "time_unknown": window.timebase.length_text(_time_in(inside, inside.unknown, window)),
    }
    if is_bit(history):
        name = selection.name
        sampler = sampler_for(source, {name: history}, window, {name: selection})
        for is_rising in (True, False):
            sampler.check(Clock(name, is_rising))
        # Whether a first value came by an edge is asked of clocks, not of every bit.
        marks = as_data(sampler.marks(window.timebase))
        marks.pop("may_miss_edge", None)
        reply |= _pulses(signal, history, window) | marks
    else:
        reply |= _extremes(inside, radix) | _states(inside, window, radix)
    if not is_bit(history):
        # A file may hold the parts of a value apart, and so be cut between them.
        reply |= source.span.doubt(int(inside.times[-1]))
    return {**reply, "range": window.as_reply(), **left_out(source.index, among=[signal])}


def measure_latency(
    source: Source,
    *,
    from_condition: str,
    to_condition: str,
    pairing: Pairing,
    from_time: int | None,
    to_time: int | None,
) -> Reply:
    conditions = [parse_condition(from_condition), parse_condition(to_condition)]
    window = source.span.window(from_time, to_time)
    histories = read_for(source, conditions, window)
    sampler = sampler_for(source, histories, window)
    # From 1 fs early, to tell what begins at the start from what held already.
    early = max(window.start - 1, source.span.start)
    onsets = (evaluate(each, histories, early, window.stop, sampler).starts for each in conditions)
    starts, ends = (times[times >= window.start] for times in onsets)
    answers = _answers(starts, ends, pairing)
    answered = int((answers < len(ends)).sum())
    latencies = ends[answers[:answered]] - starts[:answered]
    reply: Reply = {"count": answered, "unanswered": len(starts) - answered}
    if answered:
        slowest = int(latencies.argmax())
        reply["latency"] = _statistics(latencies, window.timebase)
        reply["slowest"] = {
            "start": window.timebase.text(starts[slowest]),
            "end": window.timebase.text(ends[answers[slowest]]),
        }
    if answered < len(starts):
        reply["first_unanswered"] = window.timebase.text(starts[answered])
    for condition, times in zip(conditions, (starts, ends), strict=True):
        if len(times) and not clocks_of(condition, histories, sampler):
            reply |= source.span.doubt(int(times[-1]))
    reply |= as_data(sampler.marks(window.timebase))
    if gaps := _gaps(histories, window):
        note = "A start or an end may be hidden there, or be only the return of a value."
        reply["unknown_from"] = {"first": gaps, "note": note}
    return {**reply, "range": window.as_reply(), **caveats(conditions, histories)}


def _gaps(histories: dict[str, History], window: Window) -> dict[str, str]:
    """When each signal first goes from a known value to an unknown one, as at a $dumpoff."""
    losses = {
        name: each.times[1:][each.unknown[1:] & ~each.unknown[:-1]]
        for name, each in histories.items()
    }
    return {name: window.timebase.text(times[0]) for name, times in losses.items() if len(times)}


def _answers(starts: Times, ends: Times, pairing: Pairing) -> Times:
    """For each start, which end answers it; one past the last, or more, if none does."""
    nearest = ends.searchsorted(starts)
    order = np.arange(len(starts))
    if pairing == "in_order" or not len(starts):
        return np.maximum.accumulate(nearest - order) + order
    # An end at the very time of a start answers an earlier start instead, if one still waits.
    is_tied = np.append(ends, -1)[nearest] == starts
    advance = np.diff(nearest, prepend=-2)
    follows_previous = is_tied & (advance == 1)
    deciding = np.maximum.accumulate(np.where(follows_previous, 0, order))
    answers: Times = nearest + (is_tied & (advance == 0))[deciding]
    return answers


def _statistics(times: Times, timebase: Timebase) -> Reply:
    """The mean is rounded to one count, and the median is the lower of two middle values."""
    total = (int((times >> 32).sum()) << 32) + int((times & 2**32 - 1).sum())
    middle = (len(times) - 1) // 2
    figures = {
        "min": times.min(),
        "max": times.max(),
        "mean": (2 * total + len(times)) // (2 * len(times)),
        "median": np.partition(times, middle)[middle],
    }
    return {name: timebase.length_text(figure) for name, figure in figures.items()}


def _time_in(history: History, rows: Mask, window: Window) -> int:
    return Intervals.where(history.times, rows).within(window.start, window.end).duration


def _pulses(name: str, history: History, window: Window) -> Reply:
    rising, falling = (edges(name, history, rising=each) for each in (True, False))
    high, low = levels(name, history)
    reply: Reply = {"rising_edges": len(rising), "falling_edges": len(falling)}
    gaps = history.times[~(high | low)]
    starts, periods = _whole_spans(rising, rising, gaps)
    if len(periods):
        total = int(periods.sum())
        reply["period"] = _statistics(periods, window.timebase)
        frequency = len(periods) * SEC / (total * window.timebase.unit)
        reply["frequency_hz"] = round(frequency, 6 if frequency >= 1 else 15)
        reply["duty"] = round(int(_whole_spans(starts, falling, gaps)[1].sum()) / total, 6)
    for level, rows, ends in (("high", high, (rising, falling)), ("low", low, (falling, rising))):
        reply[f"time_{level}"] = window.timebase.length_text(_time_in(history, rows, window))
        if len(widths := _whole_spans(*ends, gaps)[1]):
            reply[f"{level}_pulse"] = _statistics(widths, window.timebase)
    return reply


def _whole_spans(starts: Times, ends: Times, gaps: Times) -> tuple[Times, Times]:
    """The starts from which the bit stays known up to the next end, and how long that takes."""
    following = ends.searchsorted(starts, "right")
    starts = starts[following < len(ends)]
    ends = ends[following[: len(starts)]]
    is_whole = gaps.searchsorted(starts) == gaps.searchsorted(ends)
    return starts[is_whole], (ends - starts)[is_whole]


def _extremes(history: History, radix: Radix | None) -> Reply:
    found = numbers(history, {"decimal": True, "unsigned": False}.get(radix or ""))
    if not found or not len(rows := np.flatnonzero(found[1])):
        return {}
    known = found[0][rows]
    if radix not in ("decimal", "unsigned") and _may_order_otherwise(history, known):
        return {
            "note": "min and max depend on a sign or type that the source does not give. State "
            "the sign with the radix decimal (signed) or unsigned."
        }
    return {
        "min": value_text(history, history.values[rows[known.argmin()]], radix),
        "max": value_text(history, history.values[rows[known.argmax()]], radix),
    }


def _may_order_otherwise(history: History, unsigned: Scalars) -> bool:
    """Whether the extremes of a vector that was read as unsigned rest on that guess."""
    if not is_untyped(history.type) and not has_unknown_point(history.type):
        return False
    half = 1 << history.type.scalar_count - 1
    # Floating-point numbers with a sign bit are in the reverse order of their bits.
    lowest = 0 if has_unknown_point(history.type) else int(unsigned.min())
    return lowest < half <= int(unsigned.max())


def _states(history: History, window: Window, radix: Radix | None) -> Reply:
    """For an enumeration, and for any narrow signal that takes few values."""
    kind = history.type
    if isinstance(kind, Enumeration):
        _, examples, states = np.unique(
            history.values[:, 0], return_index=True, return_inverse=True
        )
    elif kind.scalar_count <= _MAX_STATE_SCALARS and (few := _few_states(history)):
        examples, states = few
    else:
        return {}
    names = [value_text(history, history.values[row], radix)[:100] for row in examples.tolist()]
    lengths = np.diff(np.maximum(history.times, window.start), append=window.end)
    totals = np.zeros(len(names), np.int64)
    np.add.at(totals, states, lengths)
    visits = np.bincount(states)
    pairs, counts = np.unique(states[:-1] * len(names) + states[1:], return_counts=True)
    reply: Reply = {
        "states_total": len(names),
        "states": [
            {
                "value": names[n],
                "visits": int(visits[n]),
                "time": window.timebase.length_text(int(totals[n])),
            }
            for n in (-visits).argsort(kind="stable")[:MAX_STATES]
        ],
        "transitions_total": len(pairs),
        "transitions": [
            {
                "from": names[pairs[n] // len(names)],
                "to": names[pairs[n] % len(names)],
                "count": int(counts[n]),
            }
            for n in (-counts).argsort(kind="stable")[:MAX_TRANSITIONS]
        ],
    }
    is_listed = kind.name != OPEN_ENUMERATION and not logic_values(kind)
    if isinstance(kind, Enumeration) and len(kind.literals) < 256 and is_listed:
        seen = set(history.values[examples, 0].tolist())
        reply["never_visited"] = [each for n, each in enumerate(kind.literals) if n not in seen]
    return reply


def _few_states(history: History) -> tuple[Times, Times] | None:
    """A row for each distinct value, and which of them every row has; None if there are many."""
    if len({row.tobytes() for row in history.values[:4096]}) > _MAX_PLAIN_STATES:
        return None
    states = np.full(len(history.times), -1)
    examples: list[int] = []
    while states[row := int(states.argmin())] < 0:
        if len(examples) == _MAX_PLAIN_STATES:
            return None
        states[~rows_differ(history.values, history.values[row : row + 1])] = len(examples)
        examples.append(row)
    return np.array(examples), states
