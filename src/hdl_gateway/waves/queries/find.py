"""When a condition holds."""

from hdl_gateway.core.replies import as_data
from hdl_gateway.waves.conditions.evaluate import clocks_of, evaluate
from hdl_gateway.waves.conditions.grammar import parse_condition
from hdl_gateway.waves.pool.messages import Reply
from hdl_gateway.waves.queries.shared import caveats, page, read_for, sampler_for
from hdl_gateway.waves.source import Source


def find(
    source: Source,
    *,
    condition: str,
    from_time: int | None,
    to_time: int | None,
    limit: int,
    offset: int,
) -> Reply:
    parsed = parse_condition(condition)
    window = source.span.window(from_time, to_time)
    histories = read_for(source, [parsed], window)
    sampler = sampler_for(source, histories, window)
    found = evaluate(parsed, histories, window.start, window.stop, sampler)
    reply = page("intervals", as_data(found.page(window, limit, offset)), len(found), offset)
    if not found.are_instants:
        reply["duration"] = window.timebase.length_text(
            found.within(window.start, window.end).duration
        )
    if len(found) and not clocks_of(parsed, histories, sampler):
        reply |= source.span.doubt(int(found.starts[-1]))
    reply |= as_data(sampler.marks(window.timebase))
    return {**reply, "range": window.as_reply(), **caveats([parsed], histories)}
