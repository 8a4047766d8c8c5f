from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.jobs import Reply
from hdl_gateway.hdl.logic import Radix
from hdl_gateway.hdl.time import parse_signed_time
from hdl_gateway.server.tools import Call, Effect, Toolset

if TYPE_CHECKING:
    from hdl_gateway.waves.service import WaveSource

toolset = Toolset(
    "wave_ tools answer questions about signals over time. A source is a GHW, FST or VCD file, "
    "test:NAME (a VUnit test's recording), live or live:TARGET. Names ignore case, and a unique "
    "ending will do; parts are r.field, mem(3), bus(7 downto 0). A condition reads like VHDL: "
    "valid = '1' and data = x\"2A\", state /= idle, level < -3, a = b, signed(v) > 0, is_x(q), "
    "changed(s), rising_edge(clk) and ready. Beside a clock edge, signals are read as a flip-flop "
    'sees them. An interval excludes its end. "partial": true means that the file ends early, '
    "or may."
)

Source = Annotated[str, Field(description="A file, live[:TARGET], or test:NAME (may run it)")]
Signals = Annotated[
    list[str], Field(min_length=1, max_length=256, description="Paths, or patterns with *")
]
From = Annotated[str | None, Field(description="Default: the start")]
To = Annotated[str | None, Field(description="Excluded; default: the end")]
ShownAs = Annotated[Radix | None, Field(description="decimal is signed; default: by type")]
Limit = Annotated[int, Field(ge=0, le=1000, description="Most items listed")]
Offset = Annotated[int, Field(ge=0, description="Items to skip")]


# These count as executing, since a test that has no recording yet is run to make one.
@toolset.tool(Effect.EXECUTES, job=True)
async def wave_signals(
    call: Call,
    source: Source,
    pattern: Annotated[
        str, Field(max_length=1000, description="Part of a path, or a pattern with * and ?")
    ] = "",
    limit: Limit = 100,
    offset: Offset = 0,
) -> Reply:
    """List a waveform's signals with their types, and its time range."""
    found = await _resolve(call, source)
    return await call.services.waves.signals(found, pattern, limit=limit, offset=offset)


@toolset.tool(Effect.EXECUTES, job=True)
async def wave_values(
    call: Call,
    source: Source,
    signals: Signals,
    time: Annotated[str | None, Field(description="One time; default: the last")] = None,
    from_time: From = None,
    to_time: To = None,
    clock: Annotated[str | None, Field(description="Sample at its edges, as a flip-flop")] = None,
    edge: Annotated[Literal["rising", "falling"], Field(description="Of the clock")] = "rising",
    condition: Annotated[str | None, Field(description="Only rows where this holds")] = None,
    radix: ShownAs = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Reply:
    """Values at one time; or, given a range, clock or condition, a table with a row per change
    or clock edge. A clock with a condition such as "valid and ready" lists a bus's transfers."""
    is_table = any(each is not None for each in (from_time, to_time, clock, condition))
    if is_table and time is not None:
        raise GatewayError("Give either time, or any of from_time, to_time, clock and condition.")
    waves, found = call.services.waves, await _resolve(call, source)
    if not is_table:
        return await waves.values_at(found, signals, _time(time), radix=radix)
    return await waves.table(
        found,
        signals,
        _time(from_time),
        _time(to_time),
        clock=clock,
        edge=edge,
        condition=condition,
        radix=radix,
        limit=limit,
        offset=offset,
    )


@toolset.tool(Effect.EXECUTES, job=True)
async def wave_find(
    call: Call,
    source: Source,
    condition: Annotated[str, Field(description="Such as: tb.state = idle and tb.level < -3")],
    from_time: From = None,
    to_time: To = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Reply:
    """Find when a condition holds. The total is exact. An edge ends where it starts."""
    found, times = await _resolve(call, source), (_time(from_time), _time(to_time))
    return await call.services.waves.find(found, condition, *times, limit=limit, offset=offset)


@toolset.tool(Effect.EXECUTES, job=True)
async def wave_measure(
    call: Call,
    source: Source,
    signal: Annotated[str | None, Field(description="The signal to measure")] = None,
    from_condition: Annotated[str | None, Field(description="Starts a latency")] = None,
    to_condition: Annotated[str | None, Field(description="Ends it")] = None,
    pairing: Annotated[
        Literal["next", "in_order"], Field(description="in_order: an end per start, as in a FIFO")
    ] = "next",
    from_time: From = None,
    to_time: To = None,
    radix: ShownAs = None,
) -> Reply:
    """Measure a signal (period, duty, time unknown, extremes, state visits and transitions), or
    the latency from one condition becoming true to another."""
    waves, times = call.services.waves, (_time(from_time), _time(to_time))
    if signal and not from_condition and not to_condition:
        return await waves.measure(await _resolve(call, source), signal, *times, radix=radix)
    if from_condition and to_condition and not signal:
        found = await _resolve(call, source)
        return await waves.latency(found, from_condition, to_condition, *times, pairing=pairing)
    raise GatewayError("Give either signal, or both from_condition and to_condition.")


@toolset.tool(Effect.EXECUTES, job=True)
async def wave_diff(
    call: Call,
    source: Source,
    other: Annotated[str, Field(description="The source to compare with")],
    signals: Annotated[
        list[str] | None, Field(max_length=256, description="Default: all in common")
    ] = None,
    from_time: From = None,
    to_time: To = None,
    radix: ShownAs = None,
) -> Reply:
    """Find the first time at which two runs differ, and in which signals."""
    sources = await _resolve(call, source), await _resolve(call, other)
    times = _time(from_time), _time(to_time)
    return await call.services.waves.diff(*sources, signals or (), *times, radix=radix)


@toolset.tool(Effect.EXECUTES, job=True)
async def wave_plot(
    call: Call,
    source: Source,
    signals: Signals,
    from_time: From = None,
    to_time: To = None,
    markers: Annotated[list[str] | None, Field(max_length=26, description="Times to mark")] = None,
    radix: ShownAs = None,
    save_view: Annotated[bool, Field(description="Also save a GTKWave view")] = False,
) -> Reply:
    """Draw a timing diagram as a PNG. Unknown values are red; solid bands are dense changes."""
    found, times = await _resolve(call, source), (_time(from_time), _time(to_time))
    marked = [parse_signed_time(each) for each in markers or ()]
    waves = call.services.waves
    return await waves.plot(
        found, signals, *times, markers=marked, radix=radix, save_view=save_view
    )


async def _resolve(call: Call, source: str) -> "WaveSource":
    scheme, _, name = source.partition(":")
    if scheme == "live":
        return await call.services.targets.wave_source(name or None)
    if scheme == "test" and name:
        return await call.services.project.recording(name)
    return call.services.waves.file(source)


def _time(text: str | None) -> int | None:
    return None if text is None else parse_signed_time(text)
