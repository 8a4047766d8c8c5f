"""Noticing that a simulator restarted while the link was down: by its time, or by its identity."""

import json
import secrets
from contextlib import suppress

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.time import parse_time
from hdl_gateway.live.questa.replies import parse_simtime
from hdl_gateway.vcc.client import Ask, Event

_SESSION_VARIABLE = "::hdl_gateway_session"


class RestartDetector:
    """Each `ask` must give an empty result for a command that the host refuses."""

    def __init__(self) -> None:
        # The simulation is known to be at this time or later.
        self.time = 0
        self._identity: str | None = None
        self._has_restarted = False

    def take_restart(self) -> bool:
        """Whether there was one since the last call."""
        has_restarted, self._has_restarted = self._has_restarted, False
        return has_restarted

    async def compare_time(self, ask: Ask) -> None:
        last_time, simtime = self.time, await ask("simtime")
        with suppress(GatewayError):
            self.time = parse_simtime(simtime).time
        if self.time < last_time:
            self._has_restarted = True

    async def identify(self, ask: Ask) -> bool:
        """Returns whether the host named itself, as one with the emulator's extensions does."""
        own = _session_of(await ask("gateway_info"))
        identity = own or await ask(_mark_session())
        if self._identity not in (None, identity):
            self._has_restarted = True
        self._identity = identity
        return bool(own)

    def hear(self, event: Event) -> None:
        if event.name == "vTimeChange":
            # Only a step back matters: it is a restart that we have seen happen.
            with suppress(GatewayError):
                self.time = min(self.time, parse_time(event.value))


def _session_of(info: str) -> str:
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(info)["session"])
    return ""


def _mark_session() -> str:
    """Tcl that names the host's process: the first gateway leaves a mark, and all read it."""
    mark = f"set {_SESSION_VARIABLE} {secrets.token_hex(8)}"
    return f"if {{![info exists {_SESSION_VARIABLE}]}} {{{mark}}}; set {_SESSION_VARIABLE}"
