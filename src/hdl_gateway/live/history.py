"""A signal's past, from the emulator's extension or from any host's `examine -from -to`."""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hdl_gateway.core.errors import LimitError, UnsupportedError, excerpt
from hdl_gateway.hdl.paths import SignalPath, format_path
from hdl_gateway.hdl.time import format_time
from hdl_gateway.hdl.types import Physical
from hdl_gateway.live import catalogue
from hdl_gateway.live.questa.replies import bare_value, items_of, parse_stamp, unexpected
from hdl_gateway.live.questa.timing import InconsistentCountsError, find_ticks
from hdl_gateway.live.questa.values import history_from_text
from hdl_gateway.live.simulator import Simulator
from hdl_gateway.vcc.client import CommandError
from hdl_gateway.vcc.refusals import HostRefusal
from hdl_gateway.vcc.tcl import split_list
from hdl_gateway.waves.history import Budget, History, logic_values, storage
from hdl_gateway.waves.pool.live import Notices
from hdl_gateway.waves.signals import WaveSignal

MAX_CHANGES_TIMED = 20_000
_COMMANDS_PER_TRIP = 2000


@dataclass(frozen=True)
class LabelledHistory:
    """A history whose times are in order but may be mere labels, since real ones cost queries."""

    history: History
    times_of: Callable[[list[int]], Awaitable[list[int]]]


class LiveWaves:
    """A target as the waveform tools see it."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    @property
    def name(self) -> str:
        return self._simulator.name

    def take_notices(self) -> Notices:
        return self._simulator.link.take_notices()

    async def now(self) -> int:
        await self._simulator.idle()
        return await self._simulator.link.now()

    async def signals(self) -> Sequence[WaveSignal]:
        await self._simulator.idle()
        return list((await catalogue.signal_index(self._simulator)).by_path.values())

    async def described(self, signals: Sequence[WaveSignal], pattern: str) -> Sequence[WaveSignal]:
        await self._simulator.idle()
        return await catalogue.described(self._simulator, signals, pattern)

    async def history(self, path: SignalPath, start: int, end: int) -> History:
        await self._simulator.idle()
        probe = await catalogue.locate(self._simulator, format_path(path))
        return await read_history(self._simulator, probe, start, end)


async def read_history(
    simulator: Simulator, probe: catalogue.LiveSignal, start: int, end: int
) -> History:
    labelled = await read_labelled(simulator, probe, start, end)
    times = await labelled.times_of(labelled.history.times.tolist())
    return History.of(labelled.history.type, np.array(times, np.int64), labelled.history.values)


async def read_labelled(
    simulator: Simulator, probe: catalogue.LiveSignal, start: int, end: int
) -> LabelledHistory:
    """The value at `start`, and each change up to and including `end`."""
    if await simulator.link.has_extensions():
        return LabelledHistory(await _from_extension(simulator, probe, start, end), _as_they_are)
    tick = await simulator.time_step(probe.path)
    scan = _Scan(simulator, probe, tick, start // tick, end // tick)
    reply = await simulator.link.read(scan.examine(scan.first, scan.last))
    items = await asyncio.to_thread(split_list, reply)
    if not items:
        raise unexpected(f"examine -from -to {probe.path}", reply)
    try:
        if changes := await scan.with_times(items):
            changes = [(max(time, start), text) for time, text in changes]
            return LabelledHistory(parse_changes(probe, changes), _as_they_are)
        history = await asyncio.to_thread(parse_changes, probe, list(enumerate(items)))
    except ValueError:
        raise unexpected(f"examine -from -to {probe.path}", reply) from None

    async def times_of(numbers: list[int]) -> list[int]:
        ticks = await scan.find_ticks([number for number in numbers if number], items)
        return [ticks[number] * tick if number else start for number in numbers]

    return LabelledHistory(history, times_of)


def parse_changes(probe: catalogue.LiveSignal, changes: list[tuple[int, str]]) -> History:
    if probe.radix == "decimal":
        changes = [(time, bare_value(text, "decimal")) for time, text in changes]
    return history_from_text(changes, probe.type)


async def _as_they_are(times: list[int]) -> list[int]:
    return times


@dataclass(frozen=True)
class _Scan:
    simulator: Simulator
    probe: catalogue.LiveSignal
    tick: int
    first: int
    last: int

    def examine(self, first: int, last: int) -> str:
        return self.probe.examine("-from", self._time(first), "-to", self._time(last))

    async def with_times(self, items: list[str]) -> list[tuple[int, str]] | None:
        """The changes, if the reply is `{0 ns} 3 {10 ns} 6` or `{{0 ns} 3} {{10 ns} 6}`."""
        is_flat = parse_stamp(items[0]) is not None
        head = items[:2] if is_flat else items_of(items[0])
        if len(head) != 2 or parse_stamp(head[0]) is None:
            return None
        # Values that are or begin with times look the same; a known value tells them apart.
        if not logic_values(self.probe.type or Physical("unknown")):
            (value,) = await self._values_at([self.first])
            if self._are_same(value, items[0]):
                return None
        flat = items if is_flat else [part for item in items for part in items_of(item)]
        stamps = [parse_stamp(item) for item in flat[::2]]
        times = [stamp for stamp in stamps if stamp is not None]
        if 2 * len(times) != len(flat) or times != sorted(times):
            raise ValueError
        changes = list(zip(times, flat[1::2], strict=True))
        if times[0] > self.first * self.tick:
            changes.insert(0, (0, (await self._values_at([self.first]))[0]))
        return changes

    async def find_ticks(self, numbers: list[int], items: list[str]) -> dict[int, int]:
        if len(numbers) > MAX_CHANGES_TIMED:
            raise LimitError(
                f"{self.probe.path} changes {len(numbers)} times in that range. This host gives "
                f"values without times, and at most {MAX_CHANGES_TIMED} are searched for: "
                "ask for a shorter range."
            )
        try:
            ticks = await find_ticks(numbers, len(items) - 1, self.first, self.last, self._count)
            await self._verify(ticks, items)
        except (InconsistentCountsError, ValueError):
            raise UnsupportedError(
                f"The times of {self.probe.path} could not be established: the host's `examine "
                f"-from -to` gave {excerpt(' '.join(items[:20]))!r}, which does not agree with "
                "its answers for parts of that range. Was the simulation restarted meanwhile? "
                "`hdl-gateway probe` records how this host behaves."
            ) from None
        return ticks

    async def _count(self, ranges: Sequence[tuple[int, int]]) -> list[int]:
        commands = [f"llength [{self.examine(first, last)}]" for first, last in ranges]
        return [int(length) - 1 for length in await self._read(commands)]

    async def _verify(self, ticks: dict[int, int], items: list[str]) -> None:
        """Counting rests on assumptions about the host, so each result is checked without them."""
        numbers_at: dict[int, list[int]] = {}
        for number, tick in sorted(ticks.items()):
            numbers_at.setdefault(tick, []).append(number)
        moments = sorted({self.first, *numbers_at, *(tick - 1 for tick in numbers_at)})
        values = dict(zip(moments, await self._values_at(moments), strict=True))
        expected = [(self.first, 0)]
        for tick, numbers in numbers_at.items():
            before, after = numbers[0] - 1, numbers[-1]
            if values[tick - 1] != items[before] or values[tick] != items[after]:
                # The changes of several delta cycles share a tick; we may have asked for only some.
                before, after = await self._count([(self.first, tick - 1), (self.first, tick)])
            expected += [(tick - 1, before), (tick, after)]
        for tick, number in expected:
            if not 0 <= number < len(items) or not self._are_same(values[tick], items[number]):
                raise InconsistentCountsError

    async def _values_at(self, ticks: list[int]) -> list[str]:
        return await self._read([self.probe.examine("-time", self._time(tick)) for tick in ticks])

    async def _read(self, commands: list[str]) -> list[str]:
        results = []
        for first in range(0, len(commands), _COMMANDS_PER_TRIP):
            results += await self.simulator.read_all(commands[first : first + _COMMANDS_PER_TRIP])
        return results

    def _time(self, tick: int) -> str:
        return format_time(tick * self.tick)

    @staticmethod
    def _are_same(one: str, other: str) -> bool:
        return one == other or items_of(one) == [other]


async def _from_extension(
    simulator: Simulator, probe: catalogue.LiveSignal, start: int, end: int
) -> History:
    kind = probe.type
    assert kind
    parts: list[History] = []
    budget = Budget()
    ranges = [(start, end)]
    while ranges:
        first, last = ranges.pop()
        try:
            reply = await simulator.extension("gateway_history", probe.path, str(first), str(last))
        except CommandError as error:
            if error.refusal is HostRefusal.NOT_RECORDED:
                raise UnsupportedError(f"{probe.path} is not recorded: {error}") from None
            if error.refusal is not HostRefusal.TOO_MANY_CHANGES or first == last:
                raise
            middle = (first + last) // 2
            ranges += [(middle + 1, last), (first, middle)]
            continue
        times = np.frombuffer(b64decode(reply["times"]), np.int64)
        values = np.frombuffer(b64decode(reply["values"]), storage(kind))
        parts.append(History(kind, times, values.reshape(len(times), kind.scalar_count)))
        budget.spend(len(times), values.nbytes // len(times))
    times = np.concatenate([part.times for part in parts])
    return History.of(kind, times, np.concatenate([part.values for part in parts]))
