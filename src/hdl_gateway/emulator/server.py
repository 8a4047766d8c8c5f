"""The VCC server. Sockets live on a thread of their own, so status is answered during a run."""

import asyncio
import re
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import cast

from hdl_gateway.core.peers import is_another_user
from hdl_gateway.emulator.commands.table import COMMANDS
from hdl_gateway.emulator.session import Session
from hdl_gateway.vcc.protocol import (
    EVENTS,
    MAX_BODY_BYTES,
    Frame,
    FrameDecoder,
    Kind,
    ProtocolError,
    encode,
)

MAX_CLIENTS = 128
MAX_COMMAND_BYTES = 4 * 2**20
MAX_WAITING_COMMANDS = 256
MAX_UNREAD_BYTES = 16 * 2**20
HALF_FRAME_TIMEOUT_S = 30.0
# A status question that has waited this long behind other commands is answered out of turn.
_STATUS_PATIENCE_S = 0.05

_STATUS = re.compile(r"runStatus(?: -full)?|simtime|examine \$now|gateway_info")


@dataclass(eq=False)
class QueuedCommand:
    client: "Client"
    frame: Frame
    serial: int
    # Whoever takes this answers: the session in its turn, or the network thread out of turn.
    claim: threading.Lock = field(default_factory=threading.Lock)


class Client(asyncio.Protocol):
    def __init__(self, server: "Server") -> None:
        self._server = server
        self._decoder = FrameDecoder(MAX_COMMAND_BYTES)
        self._waiting = 0
        self._deadline: asyncio.TimerHandle | None = None
        self.events: set[str] = set()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        connection = self.transport.get_extra_info("socket")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._server.clients.add(self)
        # VCC has no authentication, and loopback is open to every user.
        if len(self._server.clients) > MAX_CLIENTS or is_another_user(connection):
            self.transport.abort()

    def connection_lost(self, error: Exception | None) -> None:
        self._server.clients.discard(self)
        if self._deadline:
            self._deadline.cancel()

    def data_received(self, data: bytes) -> None:
        self._decoder.feed(data)
        try:
            while self._waiting < MAX_WAITING_COMMANDS and (frame := self._decoder.next_frame()):
                if frame.kind is not Kind.COMMAND:
                    self.transport.close()
                    return
                self._waiting += 1
                self._server.accept(self, frame)
        except ProtocolError:
            self.transport.abort()
        if self._deadline:
            self._deadline.cancel()
        if self._waiting >= MAX_WAITING_COMMANDS:
            self.transport.pause_reading()
        elif self._decoder.is_mid_frame:
            loop = asyncio.get_running_loop()
            self._deadline = loop.call_later(HALF_FRAME_TIMEOUT_S, self.transport.abort)

    def answer(self, command: Frame, kind: Kind, text: str) -> None:
        self.send(Frame(kind, text, command.number))
        self._waiting -= 1
        if not self.transport.is_reading() and not self.transport.is_closing():
            self.transport.resume_reading()
            self.data_received(b"")

    def send(self, frame: Frame) -> None:
        if self.transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
            self.transport.abort()
        elif not self.transport.is_closing():
            if len(data := encode(frame)) > MAX_BODY_BYTES:
                refusal = f"The result is over the limit of {MAX_BODY_BYTES >> 20} MB."
                data = encode(Frame(Kind.ERROR, refusal, frame.number))
            self.transport.write(data)


class Server:
    def __init__(self, session: Session, listener: socket.socket) -> None:
        self._session = session
        self._port = listener.getsockname()[1]
        self.clients: set[Client] = set()
        # None asks the session to end.
        self.requests: SimpleQueue[QueuedCommand | None] = SimpleQueue()
        # A `stop` applies to the commands that came before it; the start-up script is number 0.
        self._last_serial = 0
        self.stopped_serial = -1
        self.is_starting = True
        self._loop = asyncio.new_event_loop()
        self._listener = self._loop.run_until_complete(
            self._loop.create_server(lambda: Client(self), sock=listener)
        )
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def answer(self, request: QueuedCommand, kind: Kind, text: str) -> None:
        self._loop.call_soon_threadsafe(request.client.answer, request.frame, kind, text)

    def publish(self, event: str, value: str) -> None:
        def broadcast() -> None:
            for client in list(self.clients):
                if event in client.events:
                    client.send(Frame(Kind.EVENT, f"{event} {value}"))

        self._loop.call_soon_threadsafe(broadcast)

    def close(self) -> None:
        async def leave() -> None:
            self._listener.close()
            for client in list(self.clients):
                client.send(Frame(Kind.QUIT))
                client.transport.close()
            while self.clients:
                await asyncio.sleep(0.005)

        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(leave(), self._loop).result(0.5)

    def accept(self, client: Client, frame: Frame) -> None:
        text = frame.text.strip()
        if (reply := self._channel_command(client, text)) is not None:
            client.answer(frame, *reply)
            return
        self._last_serial += 1
        request = QueuedCommand(client, frame, self._last_serial)
        if _STATUS.fullmatch(text) and not (self._session.is_strict and text == "gateway_info"):
            delay = 0 if self._session.is_running else _STATUS_PATIENCE_S
            self._loop.call_later(delay, self._answer_status, request)
            if self._session.is_running:
                return
        self.requests.put(request)

    def _channel_command(self, client: Client, text: str) -> tuple[Kind, str] | None:
        name, _, argument = text.partition(" ")
        argument = argument.strip(' {}"')
        if text == "stop":
            self.stopped_serial = self._last_serial
            return Kind.RESULT, ""
        if name == "vccRegisterClient":
            return Kind.RESULT, f"Client registered as {argument}"
        if name == "vccserver":
            return Kind.RESULT, f"VCC server on port {self._port}, {len(self.clients)} clients"
        if name not in ("vccConnect", "vccDisconnect"):
            return None
        if argument not in EVENTS:
            return Kind.ERROR, f"Unknown event. The events are {', '.join(EVENTS)}."
        (client.events.add if name == "vccConnect" else client.events.discard)(argument)
        return Kind.RESULT, ""

    def _answer_status(self, request: QueuedCommand) -> None:
        session = self._session
        name, *words = request.frame.text.split()
        if self.is_starting and not session.is_running and name != "runStatus":
            if not request.claim.locked():
                self._loop.call_later(_STATUS_PATIENCE_S, self._answer_status, request)
        elif request.claim.acquire(blocking=False):
            # These read a few attributes, and never touch Tcl or GHDL.
            is_time = name == "examine"
            text = session.format_time(session.now) if is_time else COMMANDS[name](session, words)
            request.client.answer(request.frame, Kind.RESULT, str(text))
