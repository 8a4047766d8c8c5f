"""A timing diagram, and a view of the same signals for GTKWave."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.logic import Radix
from hdl_gateway.hdl.time import format_time
from hdl_gateway.hdl.types import Record
from hdl_gateway.waves.pictures.gtkwave import save_view
from hdl_gateway.waves.pool.files import FileSource
from hdl_gateway.waves.pool.messages import Reply
from hdl_gateway.waves.queries.shared import left_out, select
from hdl_gateway.waves.signals import Selection
from hdl_gateway.waves.source import Source

MAX_TRACES = 48


def plot(
    source: Source,
    *,
    signals: Sequence[str],
    from_time: int | None,
    to_time: int | None,
    markers: Sequence[int],
    radix: Radix | None,
    picture: Path,
    view: Path | None,
) -> Reply:
    # Pillow is loaded only for those who draw.
    from hdl_gateway.waves.pictures.diagram import draw_diagram

    chosen = list(select(source, signals, MAX_TRACES).values())
    fields = [field for selection in chosen for field in _fields(selection)]
    traces = fields if 0 < len(fields) <= MAX_TRACES else chosen
    window = source.span.window(from_time, to_time)
    base = window.timebase
    if window.end == window.start:
        raise GatewayError(f"There is no stretch of time to draw, only {base.text(window.end)}.")
    histories = source.histories(traces, window.start, window.end)
    inside = [count for count in map(base.count, markers) if window.start <= count <= window.end]
    named = [(trace.name, history) for trace, history in zip(traces, histories, strict=True)]
    draw_diagram(named, window.start, window.end, inside, radix, base).save(
        picture, compress_level=3
    )
    if view:
        assert isinstance(source, FileSource)
        save_view(view, source, traces, window, inside)
    reply: Reply = {"signals": [trace.name for trace in traces], "range": window.as_reply()}
    if outside := [format_time(time) for time in markers if base.count(time) not in inside]:
        reply["note"] = f"Markers outside the range are not drawn: {', '.join(outside)}."
    return reply | left_out(source.index, among=signals)


def _fields(selection: Selection) -> Iterator[Selection]:
    if isinstance(selection.type, Record):
        for name, _ in selection.type.fields:
            yield from _fields(selection.part((name,)))
    else:
        yield selection
