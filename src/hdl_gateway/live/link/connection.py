"""A link to a host that survives a bad network: reads are retried, changes sent at most once."""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import TypeVar

from tenacity import AsyncRetrying, retry_if_exception_type, wait_random_exponential

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.hdl.time import format_time, parse_time
from hdl_gateway.live.link.discovery import AbsentError
from hdl_gateway.live.link.hosts import Host
from hdl_gateway.live.link.watchdog import Watchdog
from hdl_gateway.live.questa.replies import is_running, parse_simtime
from hdl_gateway.live.settings import VccSettings
from hdl_gateway.vcc.client import CommandError, Connection, DisconnectedError, Endpoint, Event
from hdl_gateway.vcc.protocol import EVENTS
from hdl_gateway.vcc.tcl import command

EVENTS_KEPT = 256
# A silence after which the link is put to the test. It is given up after about three.
PATIENCE_S = 0.4
# For how long a host that refuses is tried again: any host, and one that we have just lost.
_RETRY_S = 1.0
_COMEBACK_S = 10.0
_TIME_QUERY_S = 3.0
_SESSION_VARIABLE = "::hdl_gateway_session"

Ask = Callable[[str], Awaitable[str]]
_T = TypeVar("_T")


class LinkError(GatewayError):
    """The host could not be reached, or did not answer in time."""


class _UnreachableError(GatewayError):
    """One attempt to connect failed."""

    def __init__(self, cause: str, *, is_absent: bool = False) -> None:
        super().__init__(cause)
        self.is_absent = is_absent


@dataclass
class HostSession:
    connection: Connection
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
        self._register_aside = command("vccRegisterClient", f"{self.client_name}-control")
        self._patience_s = patience_s
        self._session: HostSession | None = None
        self._connecting = asyncio.Lock()
        self._launch: asyncio.Task[None] | None = None
        self._watchers: set[asyncio.Task[None]] = set()
        self._is_closed = False
        self._lost_at = -_COMEBACK_S
        self._trouble = ""
        self._dial_s = self.timeout_s
        self._greeting_s = 2.5 * patience_s
        self._identity: str | None = None
        self._time = 0
        self._news: dict[str, str] = {}

    @property
    def session(self) -> HostSession | None:
        """The open session, without connecting."""
        return self._session if self._session and self._session.connection.is_open else None

    @property
    def has_connected(self) -> bool:
        return self._session is not None

    def take_news(self) -> dict[str, object]:
        """Fields for the next reply: that a simulator was launched, or has restarted."""
        news, self._news = self._news, {}
        fields: dict[str, object] = {"notice": " ".join(news.values())} if news else {}
        return {"restarted": True, **fields} if "restart" in news else fields

    async def connect(self) -> HostSession:
        return self.session or await self._attempt(self._connect, "a greeting")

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

        return await self._attempt(ask, tcl, timeout_s)

    async def aside(self, work: Callable[[Ask], Awaitable[_T]]) -> _T:
        """Runs `work`, which may be repeated, where it queues behind no command of ours."""

        async def attempt() -> _T:
            async def ask(tcl: str) -> str:
                with suppress(TimeoutError):
                    return await asyncio.wait_for(connection.ask(tcl), 5 * self._patience_s)
                raise DisconnectedError("it went silent")

            _, connection = await self._dial(lambda event: None)
            try:
                await ask(self._register_aside)
                return await work(ask)
            finally:
                connection.close()

        return await self._attempt(attempt, "a second connection")

    async def now(self, timeout_s: float | None = None) -> int:
        self._time = parse_simtime(await self.read("simtime", timeout_s)).time
        return self._time

    async def change(self, tcl: str, timeout_s: float | None) -> str:
        """Sends a command once and never again. With no `timeout_s`, it may take any time."""
        started = monotonic()
        session = await self._proven_session(timeout_s)
        # The command may itself be a restart.
        self._time = 0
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
        self._is_closed = True
        if self._session:
            self._session.connection.close()
        tasks = [*self._watchers, *filter(None, [self._launch])]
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
            return await self._attempt(prove, "simtime", timeout_s)
        except LinkError as error:
            raise LinkError(str(error), outcome="not_sent") from None

    async def _unknown_outcome(self, what: str) -> LinkError:
        what += " Its outcome is unknown, and it was not sent again."
        with suppress(GatewayError, TimeoutError):
            async with asyncio.timeout(min(self.timeout_s, _TIME_QUERY_S)):
                # Not `now`, which might launch a new simulator and give that one's time.
                reply = await self._retry(self._ask_time)
                time = format_time(parse_simtime(reply).time)
                return LinkError(f"{what} The time is now {time}.", outcome="unknown", time=time)
        return LinkError(f"{what} The time could not be read: try vcc_get_time.", outcome="unknown")

    async def _ask_time(self) -> str:
        return await (await self._connect()).connection.ask("simtime")

    async def _attempt(
        self, work: Callable[[], Awaitable[_T]], what: str, timeout_s: float | None = None
    ) -> _T:
        """Repeats `work` until the deadline. Launching a simulator has a deadline of its own."""
        timeout_s = timeout_s or self.timeout_s
        may_launch = True
        while True:
            if self._launch and self._is_launching:
                await asyncio.shield(self._launch)
                may_launch = False
            try:
                async with asyncio.timeout(timeout_s):
                    return await self._retry(work, may_launch=may_launch)
            except TimeoutError:
                raise self._timed_out(what, timeout_s) from None
            except AbsentError:
                if not self._is_launching:
                    self._launch = asyncio.create_task(self._start_host())

    @property
    def _is_launching(self) -> bool:
        return self._launch is not None and not self._launch.done()

    async def _start_host(self) -> None:
        self._news["launch"] = await self.host.start()

    async def _retry(self, work: Callable[[], Awaitable[_T]], *, may_launch: bool = False) -> _T:
        if self.session:
            # The common case does without tenacity, which costs as much as the round trip.
            with suppress(DisconnectedError, _UnreachableError):
                return await work()
        began = monotonic()

        async def once() -> _T:
            try:
                return await work()
            except _UnreachableError as error:
                self._trouble = str(error)
                if self._may_come_back():
                    raise
                if may_launch and error.is_absent and (self._is_launching or self.host.can_start):
                    raise AbsentError(str(error)) from None
                is_silent = isinstance(error.__cause__, TimeoutError)
                if is_silent or monotonic() < began + _RETRY_S:
                    raise
                raise self._not_reached() from None

        retrying = AsyncRetrying(
            retry=retry_if_exception_type((DisconnectedError, _UnreachableError)),
            wait=wait_random_exponential(multiplier=self._patience_s / 40, max=self._patience_s),
        )
        return await retrying(once)

    def _may_come_back(self) -> bool:
        is_recent = monotonic() < self._lost_at + min(_COMEBACK_S, self.timeout_s)
        return is_recent and not self.host.has_exited

    def _not_reached(self) -> LinkError:
        return LinkError(
            f"Target {self.name} cannot be reached: {self._trouble}. {self.host.advice}"
        )

    def _timed_out(self, what: str, timeout_s: float) -> LinkError:
        if not self.session and self._trouble:
            return self._not_reached()
        return LinkError(
            f"Target {self.name} did not answer {excerpt(what, 80)!r} within {timeout_s:g} s "
            "(VCC_CMD_TIMEOUT_S). It may be busy: see vcc_run_status and vcc_stop."
        )

    async def _connect(self) -> HostSession:
        async with self._connecting:
            if session := self.session:
                return session
            endpoint, connection = await self._dial(self._hear)
            try:
                session = await self._greet(connection, endpoint)
            except BaseException as error:
                connection.close()
                if isinstance(error, TimeoutError):
                    # A busy host needs patience, and a stalled connection a fresh start.
                    self._greeting_s = min(2 * self._greeting_s, self.timeout_s)
                    raise _UnreachableError(f"{endpoint} accepts, but says nothing") from error
                if isinstance(error, DisconnectedError):
                    raise _UnreachableError(f"{endpoint} accepted, but {error}") from error
                raise
            self._adopt(session)
            return session

    async def _dial(self, on_event: Callable[[Event], None]) -> tuple[Endpoint, Connection]:
        if self._is_closed:
            raise LinkError(f"Target {self.name} was closed.")
        try:
            endpoint = self.host.endpoint()
        except (GatewayError, OSError) as error:
            raise _UnreachableError(str(error), is_absent=isinstance(error, AbsentError)) from None
        began = monotonic()
        try:
            async with asyncio.timeout(self._dial_s):
                connection = await Connection.open(endpoint, on_event)
        except TimeoutError as error:
            self._dial_s *= 1.1
            raise _UnreachableError(f"{endpoint} does not respond") from error
        except (OSError, UnicodeError) as error:
            raise self._refusal(endpoint, error) from None
        # The kernel backs off by seconds; short attempts find a returning host sooner.
        self._dial_s = max(2 * self._patience_s, 4 * (monotonic() - began))
        return endpoint, connection

    def _refusal(self, endpoint: Endpoint, error: Exception) -> _UnreachableError:
        if not isinstance(error, ConnectionRefusedError):
            return _UnreachableError(f"{endpoint} gives {error}")
        return _UnreachableError(self.host.explain_refusal(endpoint), is_absent=True)

    async def _dial_aside(self) -> Connection:
        _, connection = await self._dial(lambda event: None)
        try:
            await connection.ask(self._register_aside)
        except BaseException:
            connection.close()
            raise
        return connection

    async def _greet(self, connection: Connection, endpoint: Endpoint) -> HostSession:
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
        last_time, simtime = self._time, await optional("simtime")
        with suppress(GatewayError):
            self._time = parse_simtime(simtime).time
        if self._time < last_time:
            self._note_restart()
        # During a run, it would wait for the end, and so hold up the very call that stops it.
        if not is_running(await optional("runStatus")):
            await self._identify(session, optional)
        return session

    async def _identify(self, session: HostSession, ask: Ask) -> None:
        identity = _session_of(await ask("gateway_info"))
        session.has_extensions = bool(identity)
        identity = identity or await ask(_mark_session())
        if self._identity not in (None, identity):
            self._note_restart()
        self._identity = identity

    def _note_restart(self) -> None:
        self._news["restart"] = (
            f"The simulator of {self.name} restarted while the link was down, so its earlier "
            "state is gone."
        )

    def _hear(self, event: Event) -> None:
        self.events.append(event)
        if event.name == "vTimeChange":
            # Only a step back matters: it is a restart that we have seen happen.
            with suppress(GatewayError):
                self._time = min(self._time, parse_time(event.value))

    def _adopt(self, session: HostSession) -> None:
        if self._is_closed:
            session.connection.close()
            raise LinkError(f"Target {self.name} was closed.")
        if self._session:
            self.events.append(Event("linkReconnected", str(session.endpoint)))
        self._session, self._trouble, self._greeting_s = session, "", 2.5 * self._patience_s
        session.connection.ended.add_done_callback(self._note_drop)
        watchdog = Watchdog(session.connection, self._dial_aside, self._patience_s)
        watcher = asyncio.create_task(watchdog.watch())
        self._watchers.add(watcher)
        watcher.add_done_callback(self._watchers.discard)

    def _note_drop(self, ended: asyncio.Future[str]) -> None:
        self._lost_at = monotonic()
        self.events.append(Event("linkDropped", ended.result()))


def _session_of(info: str) -> str:
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(info)["session"])
    return ""


def _mark_session() -> str:
    """Tcl that names the host's process: the first gateway leaves a mark, and all read it."""
    mark = f"set {_SESSION_VARIABLE} {secrets.token_hex(8)}"
    return f"if {{![info exists {_SESSION_VARIABLE}]}} {{{mark}}}; set {_SESSION_VARIABLE}"
