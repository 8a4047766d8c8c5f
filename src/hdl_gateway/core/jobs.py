"""Long work runs as a job: it reports progress, outlives a call, and can be cancelled."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Literal

from hdl_gateway.core.errors import JobCancelledError, LimitError, NotFoundError, excerpt

Reply = dict[str, Any]

MAX_RUNNING = 64
MAX_FINISHED = 64
_PROGRESS_PERIOD_S = 0.25


@dataclass(frozen=True)
class Progress:
    done: float
    total: float | None = None
    message: str = ""


@dataclass(frozen=True)
class Unfinished:
    state: Literal["running", "cancelled"]
    # For `job_wait` and `job_cancel`.
    job: str
    progress: Progress | None = None


OnProgress = Callable[[Progress], None]
SendProgress = Callable[[Progress], Awaitable[None]]


def ignore_progress(progress: Progress) -> None:
    """For callers with nobody to tell."""


class Job:
    def __init__(self, work: Callable[[OnProgress], Coroutine[Any, Any, object]]) -> None:
        # Random, so that an id from before a restart names no other job.
        self.id = secrets.token_hex(4)
        self.progress: Progress | None = None
        self.task = asyncio.create_task(work(self._report))

    def _report(self, progress: Progress) -> None:
        self.progress = progress

    async def wait(self, seconds: float, send: SendProgress | None = None) -> object:
        """The job's own reply, or its progress if it outlasts `seconds`."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        sent: Progress | None = None
        while not self.task.done() and (left := deadline - clock()) > 0:
            await asyncio.wait([self.task], timeout=min(left, _PROGRESS_PERIOD_S))
            # MCP requires progress to grow.
            if send and self.progress and (sent is None or self.progress.done > sent.done):
                sent = self.progress
                await send(sent)
        if self.task.cancelled():
            raise JobCancelledError(f"Job {self.id} was cancelled.", state="cancelled", job=self.id)
        if self.task.done():
            return self.task.result()
        return Unfinished("running", self.id, self.progress)

    async def cancel(self) -> None:
        """Returns once the work has cleaned up after itself."""
        if not self.task.cancelling():
            self.task.cancel()
        await asyncio.wait([self.task])


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}

    async def run(
        self,
        work: Callable[[OnProgress], Coroutine[Any, Any, object]],
        wait_s: float,
        send: SendProgress | None = None,
    ) -> object:
        """Starts work and waits for it. A caller that gives up before it has an id cancels it."""
        finished = [job for job in self._jobs.values() if job.task.done()]
        if len(self._jobs) - len(finished) >= MAX_RUNNING:
            raise LimitError(f"{MAX_RUNNING} jobs are running. Wait for one, or cancel one.")
        for old in finished[:-MAX_FINISHED]:
            del self._jobs[old.id]
        job = Job(work)
        self._jobs[job.id] = job
        try:
            return await job.wait(wait_s, send)
        except asyncio.CancelledError:
            job.task.cancel()
            raise
        finally:
            if job.task.done():
                self._jobs.pop(job.id, None)

    def get(self, job_id: str) -> Job:
        if job_id not in self._jobs:
            running = [job.id for job in self._jobs.values() if not job.task.done()]
            raise NotFoundError(
                f"No job {excerpt(job_id)!r}. Jobs end with the server, and only the last "
                f"{MAX_FINISHED} replies are kept. Running now: {', '.join(running) or 'none'}."
            )
        return self._jobs[job_id]

    async def aclose(self) -> None:
        await asyncio.gather(*(job.cancel() for job in self._jobs.values()))
