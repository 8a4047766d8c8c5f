"""A link to a host that survives a bad network: reads are retried, changes sent at most once."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import TypeVar

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.hdl.time import Time, format_time
from hdl_gateway.live.link.dialling import Dialler
from hdl_gateway.live.link.errors import DialError, LinkError
from hdl_gateway.live.link.hosts import Host
from hdl_gateway.live.link.launching import Launcher
from hdl_gateway.live.link.restarts import RestartDetector
from hdl_gateway.live.link.retrying import Retrier
from hdl_gateway.live.link.watchdog import Watchdog
from hdl_gateway.live.questa.replies import is_running, parse_simtime
from hdl_gateway.live.settings import VccSettings
from hdl_gateway.vcc.client import (
    Ask,
    CommandError,
    DisconnectedError,
    Endpoint,
    Event,
    VccConnection,
)
from hdl_gateway.vcc.protocol import EVENTS
from hdl_gateway.vcc.tcl import command
from hdl_gateway.waves.pool.live import Notices

EVENTS_KEPT = 256
# A silence after which the link is put to the test. It is given up after about three.
PATIENCE_S = 0.4
_TIME_QUERY_S = 3.0

_T = TypeVar("_T")


@dataclass
class HostSession:
    connection: VccConnection
    endpoint: Endpoint
    greeting: str
    # None until the host has been asked.
    has_extensions: bool | None = None


class Link:
    def __init__(
        self, name: str, host: Host, settings: VccSettings, patience_s: float = PATIENCE_S
    ) -> None:
        self.name = name
        self.host = host
        self.timeout_s = settings.cmd_timeout_s
        self.client_name = settings.client_name
        self.events: deque[Event] = deque(maxlen=EVENTS_KEPT)
        self.changes_sent = 0
        self._register_second = command("vccRegisterClient", f"{self.client_name}-control")
        self._patience_s = patience_s
        self._session: HostSession | None = None
        self._connecting = asyncio.Lock()
        self._watchers: set[asyncio.Task[None]] = set()
        self._greeting_s = 2.5 * patience_s
        self._dialler = Dialler(name, host, self.timeout_s, patience_s)
        self._launcher = Launcher(host)
        self._retrier = Retrier(
            name, self._launcher, self.timeout_s, patience_s, lambda: bool(self.session)
        )
        self._restarts = RestartDetector()

    @property
    def session(self) -> HostSession | None:
        """The open session, without connecting."""
        return self._session if self._session and self._session.connection.is_open else None

    @property
    def has_connected(self) -> bool:
        return self._session is not None

    def take_notices(self) -> Notices:
        """For the next reply: that a simulator was launched, or has restarted."""
        texts = [self._launcher.take_notice()]
        if has_restarted := self._restarts.take_restart():
            texts.append(
                f"The simulator of {self.name} restarted while the link was down, so its earlier "
                "state is gone."
            )
        return Notices(has_restarted or None, " ".join(filter(None, texts)) or None)

    async def connect(self) -> HostSession:
        return self.session or await self._retrier.attempt(self._connect, "a greeting")

    async def has_extensions(self) -> bool:
        """Whether the host offers the emulator's `gateway_` commands."""

        async def optional(tcl: str) -> str:
            with suppress(CommandError):
                return await self.read(tcl)
            return ""

        session = await self.connect()
        if session.has_extensions is None:
            await self._identify(session, optional)
        return bool(session.has_extensions)

    async def read(self, tcl: str, timeout_s: float | None = None) -> str:
        """For a command that changes nothing, and so may be sent again."""

        async def ask() -> str:
            return await (self.session or await self._connect()).connection.ask(tcl)

        return await self._retrier.attempt(ask, tcl, timeout_s)

    async def on_second_connection(self, work: Callable[[Ask], Awaitable[_T]]) -> _T:
        """Runs `work`, which may be repeated, where it queues behind no command of ours."""

        async def attempt() -> _T:
            async def ask(tcl: str) -> str:
                with suppress(TimeoutError):
                    return await asyncio.wait_for(connection.ask(tcl), 5 * self._patience_s)
                raise DisconnectedError("it went silent")

            _, connection = await self._dialler.dial(lambda event: None)
            try:
                await ask(self._register_second)
                return await work(ask)
            finally:
                connection.close()

        return await self._retrier.attempt(attempt, "a second connection")

    async def now(self, timeout_s: float | None = None) -> int:
        self._restarts.time = parse_simtime(await self.read("simtime", timeout_s)).time
        return self._restarts.time

    async def change(self, tcl: str, timeout_s: float | None) -> str:
        """Sends a command once and never again. With no `timeout_s`, it may take any time."""
        started = monotonic()
        session = await self._proven_session(timeout_s)
        # The command may itself be a restart.
        self._restarts.time = 0
        self.changes_sent += 1
        left_s = timeout_s and max(timeout_s - (monotonic() - started), timeout_s / 2)
        try:
            async with asyncio.timeout(left_s):
                return await session.connection.ask(tcl)
        except DisconnectedError as error:
            what = f"The link to {self.name} dropped ({error}) after {excerpt(tcl)!r} was sent."
        except TimeoutError:
            what = (
                f"{self.name} did not answer {excerpt(tcl)!r} within {timeout_s:g} s, and may "
                "still be at it; vcc_stop ends a run."
            )
        raise await self._unknown_outcome(what)

    async def aclose(self) -> None:
        self._dialler.close()
        if self._session:
            self._session.connection.close()
        tasks = [*self._watchers, *filter(None, [self._launcher.task])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.host.aclose()

    async def _proven_session(self, timeout_s: float | None) -> HostSession:
        """A link that died while idle must cost a retried read, not a change's outcome."""

        async def prove() -> HostSession:
            session = self.session or await self._connect()
            if session.connection.silent_s > self._patience_s:
                with suppress(CommandError):
                    await session.connection.ask("simtime")
            if not session.connection.is_open:
                raise DisconnectedError(session.connection.ended.result())
            return session

        try:
            return await self._retrier.attempt(prove, "simtime", timeout_s)
        except LinkError as error:
            raise LinkError(str(error), outcome="not_sent") from None

    async def _unknown_outcome(self, what: str) -> LinkError:
        what += " Its outcome is unknown, and it was not sent again."
        with suppress(GatewayError, TimeoutError):
            async with asyncio.timeout(min(self.timeout_s, _TIME_QUERY_S)):
                # Not `now`, which might launch a new simulator and give that one's time.
                reply = await self._retrier.retry(self._ask_time)
                time = Time(parse_simtime(reply).time)
                what += f" The time is now {format_time(time)}."
                return LinkError(what, outcome="unknown", time=time)
        return LinkError(f"{what} The time could not be read: try vcc_get_time.", outcome="unknown")

    async def _ask_time(self) -> str:
        return await (await self._connect()).connection.ask("simtime")

    async def _connect(self) -> HostSession:
        async with self._connecting:
            if session := self.session:
                return session
            endpoint, connection = await self._dialler.dial(self._hear)
            try:
                session = await self._greet(connection, endpoint)
            except BaseException as error:
                connection.close()
                if isinstance(error, TimeoutError):
                    # A busy host needs patience, and a stalled connection a fresh start.
                    self._greeting_s = min(2 * self._greeting_s, self.timeout_s)
                    raise DialError(f"{endpoint} accepts, but says nothing") from error
                if isinstance(error, DisconnectedError):
                    raise DialError(f"{endpoint} accepted, but {error}") from error
                raise
            self._adopt(session)
            return session

    async def _dial_second(self) -> VccConnection:
        _, connection = await self._dialler.dial(lambda event: None)
        try:
            await connection.ask(self._register_second)
        except BaseException:
            connection.close()
            raise
        return connection

    async def _greet(self, connection: VccConnection, endpoint: Endpoint) -> HostSession:
        async def ask(tcl: str) -> str:
            async with asyncio.timeout(self._greeting_s):
                return await connection.ask(tcl)

        async def optional(tcl: str) -> str:
            with suppress(CommandError):
                return await ask(tcl)
            return ""

        session = HostSession(
            connection, endpoint, await ask(command("vccRegisterClient", self.client_name))
        )
        for event in EVENTS:
            await optional(command("vccConnect", event))
        await self._restarts.compare_time(optional)
        # During a run, it would wait for the end, and so hold up the very call that stops it.
        if not is_running(await optional("runStatus")):
            await self._identify(session, optional)
        return session

    async def _identify(self, session: HostSession, ask: Ask) -> None:
        session.has_extensions = await self._restarts.identify(ask)

    def _hear(self, event: Event) -> None:
        self.events.append(event)
        self._restarts.hear(event)

    def _adopt(self, session: HostSession) -> None:
        if self._dialler.is_closed:
            session.connection.close()
            raise LinkError(f"Target {self.name} was closed.")
        if self._session:
            self.events.append(Event("linkReconnected", str(session.endpoint)))
        self._session, self._greeting_s = session, 2.5 * self._patience_s
        self._retrier.note_connected()
        session.connection.ended.add_done_callback(self._note_drop)
        watchdog = Watchdog(session.connection, self._dial_second, self._patience_s)
        watcher = asyncio.create_task(watchdog.watch())
        self._watchers.add(watcher)
        watcher.add_done_callback(self._watchers.discard)

    def _note_drop(self, ended: asyncio.Future[str]) -> None:
        self._retrier.note_lost()
        self.events.append(Event("linkDropped", ended.result()))
