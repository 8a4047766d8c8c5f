"""A target: its link, and whose turn it is to use the simulation."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from time import monotonic
from typing import Any

from hdl_gateway.core.errors import GatewayError, WrongStateError
from hdl_gateway.hdl.time import FS, UNITS, format_time
from hdl_gateway.live.link.connection import Link
from hdl_gateway.live.link.errors import LinkError
from hdl_gateway.live.questa.replies import (
    HostStopReason,
    is_running,
    parse_simtime,
    unexpected,
    unwrap,
)
from hdl_gateway.live.replies import LiveVerdict
from hdl_gateway.vcc.client import Ask, CommandError
from hdl_gateway.vcc.tcl import command, split_list

POLL_S = 0.05
_TURN_WAIT_S = 5.0
_RESOLUTION = re.compile(r"(1|10|100)? ?([a-z]+)")


class Simulator:
    def __init__(self, link: Link) -> None:
        self.link = link
        # Counts the requests to stop, so that a run made of several commands notices one.
        self.stop_requests = 0
        # Whether the host may still hold the `when` of a run until a condition.
        self.has_breakpoint = False
        # For a test that is being debugged: its verdict, given why it has stopped.
        self.verdict: Callable[[HostStopReason], LiveVerdict] | None = None
        self._turn_ended = asyncio.Event()
        self._turn_ended.set()
        self._turn = asyncio.Lock()

    @property
    def name(self) -> str:
        return self.link.name

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """For a change. One left in the host's queue behind a long run would land at any time."""
        link = self.link
        with self._accounted():
            await self._acquire()
        ended = self._turn_ended = asyncio.Event()
        try:
            with self._accounted():
                deadline = monotonic() + self._turn_wait_s
                while is_running(await link.read("runStatus")):
                    if monotonic() > deadline:
                        raise self._busy()
                    await asyncio.sleep(POLL_S)
                yield
        finally:
            ended.set()
            self._turn.release()

    async def idle(self) -> None:
        """For a read: waits out a short run, and refuses during a long one."""
        if self._turn.locked():
            await self._acquire()
            self._turn.release()

    async def halt(self, *, waits_for_turn: bool) -> bool:
        """Stops the present run or script, whoever started it. Returns whether there was one."""
        turn_ended = self._turn_ended

        async def until_stopped(ask: Ask) -> bool:
            was_running = False
            while True:
                # Our own run may be on its way to the host, so one request might come too early.
                is_pending = waits_for_turn and not turn_ended.is_set()
                is_busy = is_running(await ask("runStatus")) or is_pending
                if was_running and not is_busy:
                    return True
                # Also when nothing runs, since a script may be looping. A host may then refuse.
                with suppress(CommandError):
                    await ask("stop")
                if not is_busy:
                    return False
                was_running = True
                await asyncio.sleep(POLL_S)

        return await self.link.on_second_connection(until_stopped)

    async def status(self) -> str:
        return unwrap(await self.link.read("runStatus -full"))

    async def extension(self, *words: str) -> Any:
        reply = await self.link.read(command(*words))
        try:
            return json.loads(reply)
        except ValueError:
            raise unexpected(words[0], reply) from None

    async def read_all(self, commands: Sequence[str]) -> list[str]:
        """The results of several reads, in one round trip."""
        reply = await self.link.read("list " + " ".join(f"[{each}]" for each in commands))
        if len(results := split_list(reply)) != len(commands):
            raise unexpected(f"a list of {len(commands)} commands", reply)
        return results

    async def resolution(self) -> int:
        """The host's tick. It would round any finer time without a word."""
        if await self.link.has_extensions():
            return FS
        with suppress(CommandError):
            match = _RESOLUTION.fullmatch(unwrap(await self.link.read("set ::resolution")))
            if match and match[2] in UNITS:
                return int(match[1] or 1) * UNITS[match[2]]
        return parse_simtime(await self.link.read("simtime")).unit

    async def check_duration(self, time: int) -> None:
        if time % (tick := await self.resolution()):
            raise GatewayError(
                f"{format_time(time)} is finer than the simulator's resolution of "
                f"{format_time(tick)}. Give a multiple of it, or load with `vsim -t fs`."
            )

    async def time_step(self, path: str) -> int:
        """The step between times at which a signal can change.

        GHDL keeps to no resolution. It shows by telling the next femtosecond from the last.
        """
        tick = await self.resolution()
        if tick == FS or not (now := await self.link.now()):
            return tick

        async def has_value_at(time: int) -> bool:
            with suppress(CommandError):
                await self.link.read(command("examine", "-time", format_time(time), path))
                return True
            return False

        return FS if not await has_value_at(now + FS) and await has_value_at(now - FS) else tick

    async def require_reached(self, time: int) -> int:
        """Returns the time now. A host might answer for the future with the present value."""
        if time > (now := await self.link.now()):
            raise WrongStateError(
                f"{format_time(time)} is in the future: the time is {format_time(now)}. "
                "Call vcc_run first."
            )
        return now

    @property
    def _turn_wait_s(self) -> float:
        return min(_TURN_WAIT_S, self.link.timeout_s)

    @contextmanager
    def _accounted(self) -> Iterator[None]:
        """A change takes several commands. If the link fails, says whether to repeat the call."""
        before = self.link.changes_sent
        try:
            yield
        except LinkError as error:
            if error.outcome == "unknown":
                raise
            if self.link.changes_sent == before:
                raise LinkError(f"{error} Nothing was changed.", outcome="not_sent") from None
            raise LinkError(
                f"{error} The call had begun to take effect: try vcc_get_time before repeating it.",
                outcome="unknown",
            ) from None

    async def _acquire(self) -> None:
        # The holder may be waiting for a launch, which is not what "busy" means.
        await self.link.connect()
        try:
            async with asyncio.timeout(self._turn_wait_s):
                await self._turn.acquire()
        except TimeoutError:
            raise self._busy() from None

    def _busy(self) -> GatewayError:
        return WrongStateError(
            f"Target {self.name} is busy with a run or a load, so nothing was sent. "
            "Wait for it with job_wait, or end it with vcc_stop.",
            outcome="not_sent",
        )
