"""Dask's own scheduler and worker, set up to listen on as little as they can."""

import socket
import tempfile
from collections.abc import Callable
from typing import Any

import dask.config
from distributed import Scheduler, Worker
from distributed.comm.addressing import get_address_host_port

from hdl_gateway.errors import SetupError, excerpt

_SCHEDULER_WAIT_S = 60
# Dask always opens an HTTP port. This one is on loopback, and has no pages.
_NO_DASHBOARD: dict[str, Any] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.worker-ttl": "60 s",
    # The work is in other processes, so sampling our own only takes time from it.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500 ms",
}

OnReady = Callable[[str], None]


async def serve_scheduler(host: str, port: int, on_ready: OnReady) -> None:
    with dask.config.set(_CONFIG):
        protocol = "tls" if dask.config.get("distributed.comm.require-encryption") else "tcp"
        node = Scheduler(host=host or "127.0.0.1", port=port, protocol=protocol, **_NO_DASHBOARD)
        await _serve(node, on_ready)


async def serve_worker(scheduler: str, threads: int, on_ready: OnReady) -> None:
    """Listens on the one interface that leads to the scheduler, and ends with it."""
    with dask.config.set(_CONFIG), tempfile.TemporaryDirectory(prefix="hdl-gateway-") as scratch:
        worker = Worker(
            scheduler,
            # Without this, Dask listens on every interface.
            host=_own_address_towards(scheduler),
            nthreads=threads,
            local_directory=scratch,
            memory_limit=0,
            death_timeout=_SCHEDULER_WAIT_S,
            **_NO_DASHBOARD,
        )
        await _serve(worker, on_ready)


def _own_address_towards(scheduler: str) -> str:
    try:
        # This only asks for a route, and sends nothing.
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect(get_address_host_port(scheduler))
            return str(probe.getsockname()[0])
    except (OSError, ValueError, OverflowError) as error:
        raise SetupError(
            f"{excerpt(scheduler)!r} leads to no scheduler: {error}. Give it as tcp://HOST:PORT."
        ) from None


async def _serve(node: Any, on_ready: OnReady) -> None:
    try:
        await node
    except (RuntimeError, TimeoutError) as error:
        raise SetupError(f"{error} {error.__cause__ or ''}".strip()) from None
    try:
        on_ready(node.address)
        await node.finished()
    finally:
        await node.close()
