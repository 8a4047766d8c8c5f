"""One TCP connection to a VCC host. It sends each command once, and never reconnects."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from time import monotonic
from typing import Self, cast

from hdl_gateway.core.errors import UnreachableError, UserScriptError, excerpt
from hdl_gateway.vcc.protocol import Frame, FrameDecoder, Kind, ProtocolError, encode
from hdl_gateway.vcc.refusals import HostRefusal, classify

# The kernel notices a peer that vanished within about 20 s, even if the host answers nothing
# during a run. Not every system has every option.
_KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}

# Sends a command, and gives its result.
Ask = Callable[[str], Awaitable[str]]


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Event:
    name: str
    value: str


class CommandError(UserScriptError):
    """The host ran the command and answered with an error. The connection is sound."""

    @property
    def refusal(self) -> HostRefusal | None:
        return classify(str(self))


class DisconnectedError(UnreachableError):
    """The connection ended before the reply came."""


class VccConnection(asyncio.Protocol):
    def __init__(self, on_event: Callable[[Event], None]) -> None:
        self._on_event = on_event
        self._decoder = FrameDecoder()
        self._numbers = count(1)
        self._waiting: dict[int, asyncio.Future[str]] = {}
        self._heard_at = monotonic()
        self._asked_at = 0.0
        # Its result says why the connection ended.
        self.ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    @classmethod
    async def open(
        cls, endpoint: Endpoint, on_event: Callable[[Event], None] = lambda event: None
    ) -> Self:
        # One address at a time: asyncio blurs the failures of several into one plain OSError.
        loop = asyncio.get_running_loop()
        failures = []
        for *_, address in await loop.getaddrinfo(endpoint.host, None, type=socket.SOCK_STREAM):
            try:
                _, connection = await loop.create_connection(
                    lambda: cls(on_event), str(address[0]), endpoint.port
                )
                return connection
            except OSError as error:
                failures.append(error)
        raise max(failures, key=lambda error: isinstance(error, ConnectionRefusedError))

    @property
    def is_open(self) -> bool:
        return not self.ended.done()

    @property
    def silent_s(self) -> float:
        return monotonic() - self._heard_at

    @property
    def overdue_s(self) -> float:
        """How long the host has been silent while it owed a reply."""
        return monotonic() - max(self._heard_at, self._asked_at) if self._waiting else 0.0

    async def ask(self, tcl: str) -> str:
        """The command's result. If the caller gives up, the late reply is thrown away."""
        if not self.is_open:
            raise DisconnectedError(self.ended.result())
        if not self._waiting:
            self._asked_at = monotonic()
        number = next(self._numbers)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            self._transport.write(encode(Frame(Kind.COMMAND, tcl, number)))
            return await self._waiting[number]
        finally:
            del self._waiting[number]

    def close(self, reason: str = "the gateway closed the connection") -> None:
        """Drops what is still unsent, so that no command arrives after its caller was told."""
        if not self.is_open:
            return
        self.ended.set_result(reason)
        self._transport.abort()
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(DisconnectedError(reason))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        stream = transport.get_extra_info("socket")
        with suppress(OSError):
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name in _KEEPALIVE.keys() & vars(socket):
                stream.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEPALIVE[name])

    def connection_lost(self, error: Exception | None) -> None:
        self.close(str(error or "the host closed the connection"))

    def data_received(self, data: bytes) -> None:
        self._heard_at = monotonic()
        self._decoder.feed(data)
        try:
            while self.is_open and (frame := self._decoder.next_frame()):
                self._deliver(frame)
        except ProtocolError as error:
            self.close(str(error).rstrip("."))

    def _deliver(self, frame: Frame) -> None:
        if frame.kind is Kind.QUIT:
            self.close("the host quit")
        elif frame.kind is Kind.EVENT:
            name, _, value = frame.text.partition(" ")
            self._on_event(Event(excerpt(name), excerpt(value.strip())))
        elif frame.kind is Kind.COMMAND:
            raise ProtocolError("The peer is no VCC host: it sent a command.")
        elif (reply := self._waiting.get(frame.number or 0)) and not reply.done():
            if frame.kind is Kind.RESULT:
                reply.set_result(frame.text)
            else:
                reply.set_exception(CommandError(frame.text.strip() or "The host refused."))
