"""What every benchmark shares: side-by-side timing, and the rows of the result."""

import asyncio
import socket
import statistics
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mcp import Client, StdioServerParameters

from hdl_gateway.toolchain import process
from hdl_gateway.vcc.client import Endpoint, VccConnection

GATEWAY = [sys.executable, "-P", "-m", "hdl_gateway"]
BARE_SERVER = Path(__file__).with_name("bare_server.py")
REPOSITORY = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Row:
    """Two figures from one run. Give at most one target; less is better on both sides."""

    work: str
    ours: float
    other: float
    other_name: str
    times_faster: float | None = None
    at_most_times: float | None = None
    unit: str = "s"

    @property
    def is_met(self) -> bool:
        if self.times_faster is not None:
            return self.other >= self.ours * self.times_faster
        return self.at_most_times is None or self.ours <= self.other * self.at_most_times

    def cells(self) -> list[str]:
        if self.at_most_times is not None:
            ratio, target = f"{self.ours / self.other:.2f}x the cost", f"≤ {self.at_most_times:g}x"
        else:
            ratio = f"{self.other / self.ours:.1f}x faster"
            target = f"≥ {self.times_faster:g}x" if self.times_faster else ""
        if not self.is_met:
            target += " **missed**"
        other = f"{self._figure(self.other)} ({self.other_name})"
        return [self.work, self._figure(self.ours), other, ratio, target]

    def _figure(self, value: float) -> str:
        if self.unit == "s" and value < 1:
            return f"{value * 1000:.3g} ms"
        return f"{value:.4g} {self.unit}"


async def seconds(work: Callable[[], Awaitable[object]]) -> float:
    start = time.perf_counter()
    await work()
    return time.perf_counter() - start


async def side_by_side(*sides: Callable[[], Awaitable[object]], repeats: int) -> list[float]:
    """The median time of each side. They take turns, so that noise falls on all alike."""
    rounds = [[await seconds(side) for side in sides] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


@asynccontextmanager
async def bare_sdk_over_stdio() -> AsyncIterator[Client]:
    """A server of the bare MCP SDK, whose one tool `trivial` does nothing."""
    async with Client(StdioServerParameters(command=sys.executable, args=[str(BARE_SERVER)])) as c:
        yield c


@asynccontextmanager
async def serving(command: list[str], folder: Path) -> AsyncIterator[Endpoint]:
    """Runs a server whose last argument is its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        endpoint = Endpoint(*free.getsockname())
    server = await process.start(
        [*command, str(endpoint.port)], cwd=folder, stdout=asyncio.subprocess.DEVNULL
    )
    try:
        async with asyncio.timeout(60):
            while True:
                with suppress(OSError):
                    (await VccConnection.open(endpoint)).close()
                    break
                await asyncio.sleep(0.05)
        yield endpoint
    finally:
        server.terminate()
        await server.wait()
