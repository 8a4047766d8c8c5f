"""One attempt to open a connection to a host."""

import asyncio
from collections.abc import Callable
from time import monotonic

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.live.link.discovery import AbsentError
from hdl_gateway.live.link.errors import DialError, LinkError
from hdl_gateway.live.link.hosts import Host
from hdl_gateway.vcc.client import Endpoint, Event, VccConnection


class Dialler:
    def __init__(self, name: str, host: Host, timeout_s: float, patience_s: float) -> None:
        self._name = name
        self._host = host
        self._dial_s = timeout_s
        self._patience_s = patience_s
        self.is_closed = False

    def close(self) -> None:
        self.is_closed = True

    async def dial(self, on_event: Callable[[Event], None]) -> tuple[Endpoint, VccConnection]:
        if self.is_closed:
            raise LinkError(f"Target {self._name} was closed.")
        try:
            endpoint = self._host.endpoint()
        except (GatewayError, OSError) as error:
            raise DialError(str(error), is_absent=isinstance(error, AbsentError)) from None
        began = monotonic()
        try:
            async with asyncio.timeout(self._dial_s):
                connection = await VccConnection.open(endpoint, on_event)
        except TimeoutError as error:
            self._dial_s *= 1.1
            raise DialError(f"{endpoint} does not respond") from error
        except (OSError, UnicodeError) as error:
            raise self._refusal(endpoint, error) from None
        # The kernel backs off by seconds; short attempts find a returning host sooner.
        self._dial_s = max(2 * self._patience_s, 4 * (monotonic() - began))
        return endpoint, connection

    def _refusal(self, endpoint: Endpoint, error: Exception) -> DialError:
        if not isinstance(error, ConnectionRefusedError):
            return DialError(f"{endpoint} gives {error}")
        return DialError(self._host.explain_refusal(endpoint), is_absent=True)
