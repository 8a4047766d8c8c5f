"""Taking turns at a project, across gateways too, and the time limit of a turn."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hdl_gateway.core.errors import TimedOutError
from hdl_gateway.core.jobs import OnProgress, Progress
from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.run.disk import blaming_full_disk

_LOCK_POLL_S = 0.02


def try_lock(path: Path) -> FileLock | None:
    """The system frees it if we die."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


@asynccontextmanager
async def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
    while not (lock := try_lock(path)):
        on_wait()
        await asyncio.sleep(_LOCK_POLL_S)
    try:
        yield
    finally:
        lock.release()


def build_lock(paths: ProjectPaths) -> Path:
    """Its holder alone may use the build folder and write to the store."""
    return paths.state / "build.lock"


@asynccontextmanager
async def exclusive(paths: ProjectPaths, progress: OnProgress) -> AsyncIterator[None]:
    waiting = Progress(0, None, "Waiting for another run of this project")
    async with locked(build_lock(paths), lambda: progress(waiting)):
        with blaming_full_disk(paths.state):
            yield


@asynccontextmanager
async def time_limit(paths: ProjectPaths) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(paths.settings.timeout):
            yield
    except TimeoutError:
        raise TimedOutError(
            f"The run script was stopped after {paths.settings.timeout:g} s. "
            "If it needs longer, raise VUNIT_MCP_TIMEOUT."
        ) from None
