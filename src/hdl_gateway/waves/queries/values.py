"""Values at one time, at each change, or as a clock samples them."""

from collections.abc import Sequence

import numpy as np

from hdl_gateway.core.replies import as_data
from hdl_gateway.hdl.logic import Radix
from hdl_gateway.waves.conditions.evaluate import clocks_of, evaluate
from hdl_gateway.waves.conditions.grammar import parse_condition
from hdl_gateway.waves.conditions.intervals import Intervals
from hdl_gateway.waves.conditions.tree import And, Condition, FunctionCall, Name
from hdl_gateway.waves.history import merge_times
from hdl_gateway.waves.pool.messages import Reply
from hdl_gateway.waves.queries.shared import (
    caveats,
    fitting,
    left_out,
    page,
    read_for,
    sampler_for,
    select,
    value_text,
)
from hdl_gateway.waves.source import Source

MAX_SIGNALS = 256
MAX_COLUMNS = 64


def values_at(
    source: Source, *, signals: Sequence[str], time: int | None, radix: Radix | None
) -> Reply:
    chosen = select(source, signals, MAX_SIGNALS)
    time = source.span.moment(time)
    histories = source.histories(list(chosen.values()), time, time)
    texts = (value_text(history, history.at(time), radix) for history in histories)
    values = dict(fitting(zip(chosen, texts, strict=True)))
    reply: Reply = {"time": source.span.timebase.text(time), "values": values}
    if rest := list(chosen)[len(values) :]:
        reply["note"] = f"No room for the last {len(rest)}: ask again from {rest[0]}."
    return reply | left_out(source.index, among=signals) | source.span.doubt(time)


def table(
    source: Source,
    *,
    signals: Sequence[str],
    from_time: int | None,
    to_time: int | None,
    clock: str | None,
    edge: str,
    condition: str | None,
    radix: Radix | None,
    limit: int,
    offset: int,
) -> Reply:
    chosen = select(source, signals, MAX_COLUMNS)
    window = source.span.window(from_time, to_time)
    terms = parse_condition(condition).conjuncts if condition else ()
    if clock:
        terms = (FunctionCall(f"{edge}_edge", Name(clock)), *terms)
    conditions = [Condition(condition or "", And(terms))] if terms else []
    histories = read_for(source, conditions, window, also=chosen)
    columns = [histories[name] for name in chosen]
    sampler = sampler_for(source, histories, window, chosen)
    wanted = [evaluate(each, histories, window.start, window.stop, sampler) for each in conditions]
    if wanted and wanted[0].are_instants:
        times = wanted[0].starts
    else:
        changes = [np.array([window.start]), *(column.times for column in columns)]
        moments = Intervals.instants(merge_times(changes + [each.starts for each in wanted]))
        moments = moments.within(window.start, window.stop)
        times = (moments.intersection(wanted[0]) if wanted else moments).starts
    if clocks := clocks_of(conditions[0], histories, sampler) if conditions else []:
        columns = list(sampler.sample(chosen, clocks, times).values())
    rows = (
        [
            window.timebase.text(time),
            *(value_text(each, each.at(time), radix) for each in columns),
        ]
        for time in times[offset : offset + limit].tolist()
    )
    return {
        "columns": ["time", *chosen],
        **page("rows", rows, len(times), offset),
        "range": window.as_reply(),
        **source.span.doubt(int(times[-1]) if len(times) and not clocks else -1),
        **as_data(sampler.marks(window.timebase)),
        **left_out(source.index, among=signals),
        **caveats(conditions, histories),
    }
