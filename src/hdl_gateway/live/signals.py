"""Reading, forcing and displaying signals."""

import re
from fractions import Fraction
from typing import Literal

from hdl_gateway.core.errors import GatewayError, LimitError, excerpt
from hdl_gateway.hdl.logic import Radix
from hdl_gateway.hdl.time import format_time, parse_time
from hdl_gateway.hdl.types import Array, Enumeration, Integer, Physical, Real, Record, type_text
from hdl_gateway.hdl.values.typed_literals import Number, Positions, bits_of, read_literal
from hdl_gateway.live import catalogue
from hdl_gateway.live.questa.names import has_wildcard, host_path
from hdl_gateway.live.questa.replies import is_bare, typed_value, unexpected
from hdl_gateway.live.replies import Examined, ForceResult, WavesAdded
from hdl_gateway.live.simulator import Simulator
from hdl_gateway.vcc.tcl import command

ForceKind = Literal["freeze", "deposit", "drive"]

MAX_VALUE_CHARACTERS = 20_000
_NAMES_LISTED = 100


async def examine(simulator: Simulator, signal: str, time: str | None, radix: Radix) -> Examined:
    when = None if time is None else parse_time(time)
    await simulator.idle()
    options = [] if when is None else ["-time", await _past(simulator, signal, when)]
    path, reply = await catalogue.examine(simulator, signal, *options, "-radix", radix)
    kind = None if is_bare(reply) else await catalogue.declared_type(simulator, path)
    value = typed_value(reply, radix, kind)
    if not value and not reply.strip() and (not kind or kind.scalar_count):
        raise unexpected(f"examine {path}", reply)
    if len(value) > MAX_VALUE_CHARACTERS:
        raise LimitError(
            f"The value of {path} has {len(value)} characters; the limit is "
            f"{MAX_VALUE_CHARACTERS}. Ask for an element or a slice."
        )
    return Examined(result=value)


async def force(
    simulator: Simulator, signal: str, value: str, time: str | None, kind: ForceKind
) -> ForceResult:
    async with simulator.turn():
        probe = await catalogue.locate(simulator, signal)
        words = ["force", f"-{kind}", probe.path, host_literal(probe, value)]
        if time is not None:
            words.append(format_time(await delay_until(simulator, time)))
        return await _apply(simulator, command(*words))


async def release(simulator: Simulator, signal: str) -> ForceResult:
    async with simulator.turn():
        probe = await catalogue.locate(simulator, signal)
        return await _apply(simulator, command("noforce", probe.path))


async def add_waves(simulator: Simulator, patterns: list[str]) -> WavesAdded:
    """Visualizer reports success for a name that matches nothing, so each is looked up first."""
    async with simulator.turn():
        paths: list[str] = []
        for pattern in patterns:
            if not has_wildcard(pattern):
                paths.append((await catalogue.examine(simulator, pattern, "-radix", "binary"))[0])
            elif found := await catalogue.find(simulator, host_path(pattern)):
                paths += map(host_path, found)
            else:
                raise await catalogue.nothing_matches(simulator, pattern)
        paths = list(dict.fromkeys(paths))
        link = simulator.link
        result = await link.change(command("wave", "add", *paths), link.timeout_s)
    return WavesAdded(result=excerpt(result), total=len(paths), added=tuple(paths[:_NAMES_LISTED]))


async def delay_until(simulator: Simulator, time: str) -> int:
    """The delay that `100 ns` or, for a point in time, `@100 ns` stands for."""
    delay = parse_time(time.strip().removeprefix("@"))
    if time.strip().startswith("@"):
        now = await simulator.link.now()
        if (delay := delay - now) < 0:
            raise GatewayError(f"{time} has passed: the time is {format_time(now)}.")
    await simulator.check_duration(delay)
    return delay


def host_literal(probe: catalogue.LiveSignal, value: str) -> str:
    """A value with its base spelled out, since a host reads bare digits in its session's radix."""
    kind = probe.type
    if isinstance(kind, Array | Enumeration) and kind.logic_values:
        bits = bits_of(read_literal(value, kind), kind, value)
        return f"2#{bits}" if isinstance(kind, Array) else bits
    if kind and not isinstance(kind, Array | Record):
        meaning = read_literal(value, kind)
        if isinstance(kind, Enumeration):
            assert isinstance(meaning, Positions)
            return kind.literals[meaning.positions[0]]
        assert isinstance(meaning, Number)
        return _number_text(meaning.value, kind, value)
    if re.match(r"\s*-[a-zA-Z]", value):
        raise GatewayError(f"{excerpt(value)!r} is no value: it would be read as an option.")
    return value


async def _past(simulator: Simulator, signal: str, time: int) -> str:
    """A host may round a time between two ticks up, to values that were not yet in force."""
    await simulator.require_reached(time)
    if time % await simulator.resolution():
        path, _ = await catalogue.examine(simulator, signal, "-radix", "binary")
        time -= time % await simulator.time_step(path)
    return format_time(time)


def _number_text(number: Fraction, kind: Integer | Physical | Real, typed: str) -> str:
    if isinstance(kind, Real) and abs(number) < 2**1023:
        return f"{float(number):.16e}"
    if isinstance(kind, Real) or number.denominator != 1:
        raise GatewayError(f"{excerpt(typed)!r} is not a value of type {type_text(kind)}.")
    if isinstance(kind, Integer):
        return f"10#{number}"
    return format_time(int(number)) if kind.base_unit == "fs" else f"{number} {kind.base_unit}"


async def _apply(simulator: Simulator, tcl: str) -> ForceResult:
    link = simulator.link
    return ForceResult(result=excerpt(await link.change(tcl, link.timeout_s)), tcl=excerpt(tcl))
