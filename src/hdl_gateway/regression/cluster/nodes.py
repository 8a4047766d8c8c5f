"""Dask's own scheduler and worker, set up to listen on as little as they can."""

import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dask.config
from distributed import Scheduler, Worker
from distributed.comm.addressing import get_address_host_port

from hdl_gateway.core.errors import SetupError, excerpt
from hdl_gateway.regression.cluster import guard

_SCHEDULER_WAIT_S = 60
# Dask always opens an HTTP port. This one has no pages, and is closed as soon as Dask has started.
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
    with _private_dask():
        protocol = "tls" if dask.config.get("distributed.comm.require-encryption") else "tcp"
        node = Scheduler(host=host or "127.0.0.1", port=port, protocol=protocol, **_NO_DASHBOARD)
        await _serve(node, on_ready)


async def serve_worker(scheduler: str, threads: int, on_ready: OnReady) -> None:
    """Listens on the one interface that leads to the scheduler, and ends with it."""
    with _private_dask():
        worker = Worker(
            scheduler,
            # Without this, Dask listens on every interface.
            host=_own_address_towards(scheduler),
            nthreads=threads,
            memory_limit=0,
            death_timeout=_SCHEDULER_WAIT_S,
            **_NO_DASHBOARD,
        )
        await _serve(worker, on_ready)


@contextmanager
def _private_dask() -> Iterator[None]:
    guard.install()
    # Dask imports from its scratch folder, which by default lies in one that all users share.
    with (
        tempfile.TemporaryDirectory(prefix="hdl-gateway-") as scratch,
        dask.config.set({**_CONFIG, "temporary-directory": scratch}),
    ):
        yield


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
        node.http_server.stop()
        on_ready(node.address)
        await node.finished()
    finally:
        await node.close()
