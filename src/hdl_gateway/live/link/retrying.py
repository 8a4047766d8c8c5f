"""Repeating work on a link until its deadline, and deciding when to launch a host instead."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import TypeVar

from tenacity import AsyncRetrying, retry_if_exception_type, wait_random_exponential

from hdl_gateway.core.errors import excerpt
from hdl_gateway.live.link.discovery import AbsentError
from hdl_gateway.live.link.errors import DialError, LinkError
from hdl_gateway.live.link.launching import Launcher
from hdl_gateway.vcc.client import DisconnectedError

# For how long a host that refuses is tried again: any host, and one that we have just lost.
_RETRY_S = 1.0
_COMEBACK_S = 10.0

_T = TypeVar("_T")


class Retrier:
    def __init__(
        self,
        name: str,
        launcher: Launcher,
        timeout_s: float,
        patience_s: float,
        is_connected: Callable[[], bool],
    ) -> None:
        self._name = name
        self._launcher = launcher
        self._timeout_s = timeout_s
        self._patience_s = patience_s
        self._is_connected = is_connected
        self._lost_at = -_COMEBACK_S
        # Why the last attempt to connect failed.
        self._trouble = ""

    def note_connected(self) -> None:
        self._trouble = ""

    def note_lost(self) -> None:
        self._lost_at = monotonic()

    async def attempt(
        self, work: Callable[[], Awaitable[_T]], what: str, timeout_s: float | None = None
    ) -> _T:
        """Repeats `work` until the deadline. Launching a simulator has a deadline of its own."""
        timeout_s = timeout_s or self._timeout_s
        may_launch = True
        while True:
            if self._launcher.is_launching:
                await self._launcher.wait()
                may_launch = False
            try:
                async with asyncio.timeout(timeout_s):
                    return await self.retry(work, may_launch=may_launch)
            except TimeoutError:
                raise self._timed_out(what, timeout_s) from None
            except AbsentError:
                self._launcher.begin()

    async def retry(self, work: Callable[[], Awaitable[_T]], *, may_launch: bool = False) -> _T:
        if self._is_connected():
            # The common case does without tenacity, which costs as much as the round trip.
            with suppress(DisconnectedError, DialError):
                return await work()
        began = monotonic()

        async def once() -> _T:
            try:
                return await work()
            except DialError as error:
                self._trouble = str(error)
                if self._may_come_back():
                    raise
                if may_launch and error.is_absent and self._launcher.can_launch:
                    raise AbsentError(str(error)) from None
                is_silent = isinstance(error.__cause__, TimeoutError)
                if is_silent or monotonic() < began + _RETRY_S:
                    raise
                raise self._not_reached() from None

        retrying = AsyncRetrying(
            retry=retry_if_exception_type((DisconnectedError, DialError)),
            wait=wait_random_exponential(multiplier=self._patience_s / 40, max=self._patience_s),
        )
        return await retrying(once)

    def _may_come_back(self) -> bool:
        is_recent = monotonic() < self._lost_at + min(_COMEBACK_S, self._timeout_s)
        return is_recent and not self._launcher.host.has_exited

    def _not_reached(self) -> LinkError:
        return LinkError(
            f"Target {self._name} cannot be reached: {self._trouble}. {self._launcher.host.advice}"
        )

    def _timed_out(self, what: str, timeout_s: float) -> LinkError:
        if not self._is_connected() and self._trouble:
            return self._not_reached()
        return LinkError(
            f"Target {self._name} did not answer {excerpt(what, 80)!r} within {timeout_s:g} s "
            "(VCC_CMD_TIMEOUT_S). It may be busy: see vcc_run_status and vcc_stop."
        )
