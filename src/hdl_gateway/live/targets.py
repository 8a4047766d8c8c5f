"""The simulators that the gateway can reach, by name."""

import asyncio
from itertools import count
from typing import TYPE_CHECKING

from hdl_gateway.core.errors import GatewayError, NotFoundError, SetupError, excerpt
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.live.link.connection import Link
from hdl_gateway.live.link.discovery import EMULATOR, parse_targets
from hdl_gateway.live.link.hosts import FixedHost, Host, LocalVisualizer, PrivateEmulator
from hdl_gateway.live.replies import LinkState, ListedTarget, RecentEvents, TargetList
from hdl_gateway.live.settings import VccSettings
from hdl_gateway.live.simulator import Simulator
from hdl_gateway.vcc.client import Endpoint

if TYPE_CHECKING:
    from hdl_gateway.waves.pool.live import LiveSource

LOCAL = "local"
MAX_PRIVATE = 4
PRIVATE_IDLE_S = 30 * 60

_FALLBACK_NOTICE = (
    "No VCC host is configured or running, so the GHDL emulator was started. It is not Visualizer."
)


class Targets:
    def __init__(self, workspace: Workspace, settings: VccSettings | None = None) -> None:
        self._workspace = workspace
        self._settings = settings or VccSettings.load()
        self._local = LocalVisualizer(workspace, self._settings)
        self._named = parse_targets(self._settings.targets)
        self._default = next(iter(self._named), None)
        # Our own emulator joins them when it is first used.
        self._simulators: dict[str, Simulator] = {}
        for name, endpoint in self._named.items():
            if endpoint:
                self._add(name, FixedHost(endpoint))
        if not self._named:
            self._add(LOCAL, self._local)
        self._numbers = count(1)
        # When each further emulator was last used, oldest first.
        self._used_at: dict[str, float] = {}
        self._reapers: set[asyncio.Task[None]] = set()

    def get(self, name: str | None = None) -> Simulator:
        """The target of that name, or the default. It connects when it is first used."""
        key = self._key(name)
        if key not in self._simulators:
            notice = "The GHDL emulator was started." if name or self._named else _FALLBACK_NOTICE
            self._add(key, PrivateEmulator(self._workspace, self._settings, notice))
        if not name and key == EMULATOR:
            # A Visualizer that appears later must not take the place of this session.
            self._default = key
        if self._used_at.pop(key, None) is not None:
            self._used_at[key] = asyncio.get_running_loop().time()
        return self._simulators[key]

    def status(self, name: str | None = None) -> TargetList:
        """Starts nothing and connects to nothing."""
        key = self._key(name)
        cfg = self._local.cfg.path
        return TargetList(
            target=key,
            link=self._link_state(key),
            cfg_path=cfg,
            cfg_present=cfg.is_file(),
            targets=tuple(ListedTarget(name=n, link=self._link_state(n)) for n in self._names),
        )

    def endpoint(self, name: str | None) -> Endpoint:
        """Where a host that is already running should be."""
        key = self._key(name)
        if key not in self._simulators:
            raise SetupError(
                "No host is running. Start Visualizer or `hdl-gateway emulate` in this folder, "
                "or name a host in VCC_TARGETS."
            )
        host = self._simulators[key].link.host
        try:
            return host.endpoint()
        except GatewayError as error:
            raise SetupError(f"No host is running: {error}. {host.advice}") from None

    def events(self, name: str | None, limit: int) -> RecentEvents:
        """Starts nothing and connects to nothing."""
        key = self._key(name)
        events = list(self._simulators[key].link.events) if key in self._simulators else []
        return RecentEvents(target=key, events=tuple(events[-limit:]))

    async def wave_source(self, name: str | None) -> "LiveSource":
        from hdl_gateway.live.history import LiveWaves

        return LiveWaves(self.get(name))

    async def start_private(self, *flags: str) -> Simulator:
        """A further emulator under a new name, started with these flags of `emulate`.

        It is dropped after `PRIVATE_IDLE_S` without a call, or when it is the least recently
        used of `MAX_PRIVATE` and another is needed.
        """
        names = (f"debug{number}" for number in self._numbers)
        name = next(each for each in names if each not in self._simulators)
        notice = f"A GHDL emulator was started as target {name}."
        host = PrivateEmulator(self._workspace, self._settings, notice, flags)
        simulator = self._add(name, host)
        self._used_at[name] = asyncio.get_running_loop().time()
        try:
            while len(self._used_at) > MAX_PRIVATE:
                await self.drop(next(iter(self._used_at)))
            await simulator.link.connect()
        except BaseException:
            await self.drop(name)
            raise
        if not self._reapers:
            self._reapers.add(reaper := asyncio.create_task(self._reap()))
            reaper.add_done_callback(self._reapers.discard)
        return simulator

    async def drop(self, name: str) -> None:
        """Ends an emulator that `start_private` made."""
        if self._used_at.pop(name, None) is not None:
            await self._simulators.pop(name).link.aclose()

    async def aclose(self) -> None:
        for reaper in self._reapers:
            reaper.cancel()
        closing = [simulator.link.aclose() for simulator in self._simulators.values()]
        await asyncio.gather(*self._reapers, *closing, return_exceptions=True)

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys([*(self._named or (LOCAL, EMULATOR)), *self._simulators]))

    @property
    def _prefers_local(self) -> bool:
        return self._simulators[LOCAL].link.has_connected or self._local.is_expected

    def _key(self, name: str | None) -> str:
        if not name:
            return self._default or (LOCAL if self._prefers_local else EMULATOR)
        if name.lower() not in self._names:
            raise NotFoundError(
                f"There is no target {excerpt(name)!r}. The targets are: {', '.join(self._names)}. "
                "The operator names hosts in VCC_TARGETS."
            )
        return name.lower()

    def _add(self, name: str, host: Host) -> Simulator:
        self._simulators[name] = Simulator(Link(name, host, self._settings))
        return self._simulators[name]

    def _link_state(self, name: str) -> LinkState:
        if name not in self._simulators:
            return LinkState(connected=False, note="Starts on first use.")
        link = self._simulators[name].link
        try:
            endpoint = link.session.endpoint if link.session else link.host.endpoint()
        except (GatewayError, OSError) as error:
            return LinkState(connected=False, note=str(error))
        return LinkState(connected=bool(link.session), host=endpoint.host, port=endpoint.port)

    async def _reap(self) -> None:
        while self._used_at:
            name, used_at = next(iter(self._used_at.items()))
            if (left_s := used_at + PRIVATE_IDLE_S - asyncio.get_running_loop().time()) > 0:
                await asyncio.sleep(left_s)
            else:
                await self.drop(name)
