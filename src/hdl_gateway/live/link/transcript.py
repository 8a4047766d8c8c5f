"""A record of what a host answered, from which the same conversation can be held again."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from typing import Literal

from pydantic import BaseModel

from hdl_gateway.core.errors import BadFileError
from hdl_gateway.live.link.errors import LinkError
from hdl_gateway.vcc.client import CommandError, DisconnectedError, Event, VccConnection


class Exchange(BaseModel):
    tcl: str
    outcome: Literal["result", "error", "no_reply"]
    text: str
    # Those that came since the exchange before.
    events: list[Event] = []

    def result(self) -> str:
        if self.outcome == "result":
            return self.text
        raise (CommandError if self.outcome == "error" else LinkError)(self.text)


class ProbeTranscript(BaseModel):
    format: Literal[1] = 1
    signal: str | None = None
    with_changes: bool = False
    # In the order in which the replies came.
    exchanges: list[Exchange] = []


class Conversation(ABC):
    def __init__(self) -> None:
        self.exchanges: list[Exchange] = []

    @abstractmethod
    async def together(self, *commands: str) -> list[Exchange]:
        """Sends them without waiting in between. Returns them in the order of their replies."""

    async def ask(self, tcl: str) -> str:
        return (await self.together(tcl))[0].result()


class Recorder(Conversation):
    def __init__(self, connection: VccConnection, events: list[Event], timeout_s: float) -> None:
        super().__init__()
        self._connection = connection
        self._events = events
        self._timeout_s = timeout_s

    async def together(self, *commands: str) -> list[Exchange]:
        await asyncio.gather(*map(self._exchange, commands))
        return self.exchanges[-len(commands) :]

    async def _exchange(self, tcl: str) -> None:
        try:
            async with asyncio.timeout(self._timeout_s):
                exchange = Exchange(tcl=tcl, outcome="result", text=await self._connection.ask(tcl))
        except CommandError as error:
            exchange = Exchange(tcl=tcl, outcome="error", text=str(error))
        except (DisconnectedError, TimeoutError) as error:
            cause = str(error) or f"no reply within {self._timeout_s:g} s"
            # Further commands would only queue up, and take effect at an unknown time.
            self._connection.close(cause)
            exchange = Exchange(tcl=tcl, outcome="no_reply", text=cause)
        exchange.events, self._events[:] = self._events[:], []
        self.exchanges.append(exchange)


class Replay(Conversation):
    """Answers each command as the host did, the nth time as the nth time."""

    def __init__(self, transcript: ProbeTranscript) -> None:
        super().__init__()
        self._unused: dict[str, deque[tuple[int, Exchange]]] = {}
        for number, exchange in enumerate(transcript.exchanges):
            self._unused.setdefault(exchange.tcl, deque()).append((number, exchange))

    async def together(self, *commands: str) -> list[Exchange]:
        found = []
        for tcl in commands:
            if not self._unused.get(tcl):
                raise BadFileError(f"The transcript has no reply to {tcl!r}.")
            found.append(self._unused[tcl].popleft())
        self.exchanges += [exchange for _, exchange in sorted(found)]
        return self.exchanges[-len(commands) :]
