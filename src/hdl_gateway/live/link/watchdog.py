"""Telling a half-open connection from a host that is merely busy."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.live.questa.replies import is_running
from hdl_gateway.vcc.client import CommandError, VccConnection

_MAX_WITNESS_WAIT_S = 60.0


class Watchdog:
    """Closes a connection that stays silent while the same host answers a new one.

    Silence alone proves nothing, since Visualizer may serve nobody during a run of hours.
    """

    def __init__(
        self,
        connection: VccConnection,
        dial: Callable[[], Awaitable[VccConnection]],
        patience_s: float,
    ) -> None:
        self._connection = connection
        self._dial = dial
        self._patience_s = patience_s

    async def watch(self) -> None:
        """Returns when the connection has ended."""
        connection = self._connection
        while connection.is_open:
            await asyncio.wait([connection.ended], timeout=self._patience_s / 2)
            if connection.overdue_s >= self._patience_s:
                async with asyncio.TaskGroup() as group:
                    trial = group.create_task(self._try_while_silent())
                    with suppress(GatewayError):
                        await connection.ask("simtime")
                    trial.cancel()

    async def _try_while_silent(self) -> None:
        witness_wait_s = 2.5 * self._patience_s
        await asyncio.sleep(self._patience_s)
        while True:
            try:
                async with asyncio.timeout(witness_wait_s):
                    is_idle = await self._is_host_idle()
            except TimeoutError:
                # Each attempt waits in a busy host's queue, so they must become rare.
                witness_wait_s = min(2 * witness_wait_s, _MAX_WITNESS_WAIT_S)
                continue
            except GatewayError:
                is_idle = False
            await asyncio.sleep(self._patience_s)
            if is_idle and self._connection.silent_s > 2 * self._patience_s:
                self._connection.close("it went silent, though the host answers a new connection")

    async def _is_host_idle(self) -> bool:
        witness = await self._dial()
        try:
            return not is_running(await witness.ask("runStatus"))
        except CommandError:
            return True
        finally:
            witness.close()
