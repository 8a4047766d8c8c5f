"""When a condition holds."""

from hdl_gateway.hdl.time import format_time
from hdl_gateway.waves.condition import parse_condition
from hdl_gateway.waves.evaluate import evaluate
from hdl_gateway.waves.messages import Reply
from hdl_gateway.waves.queries.shared import caveats, page, read_for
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
    found = evaluate(parsed, histories, window.start, window.stop)
    reply = page("intervals", found.as_reply(window.end, limit, offset), len(found), offset)
    if not found.are_instants:
        reply["duration"] = format_time(found.within(window.start, window.end).duration)
    return {**reply, "range": window.as_reply(), **caveats([parsed], histories)}
