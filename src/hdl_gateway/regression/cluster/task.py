"""The task that Dask runs on a worker: one batch of tests, perhaps not for the first time."""

import asyncio
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from distributed import Worker, get_worker
from pydantic import BaseModel, ValidationError

from hdl_gateway import __version__
from hdl_gateway.core.errors import GatewayError, SetupError, StorageError
from hdl_gateway.core.storage import digest
from hdl_gateway.regression.cluster.order import ClusterRun, PlannedTest
from hdl_gateway.regression.report.results import TestResult
from hdl_gateway.regression.run.errors import ScriptError
from hdl_gateway.regression.run.executor import Started

# One for all runs, as a scheduler never forgets a topic.
TOPIC = "hdl-gateway"
_POLL_S = 0.1
# A farm ends a job by signalling all its processes, and the worker may be the last to go.
_EVICTION_S = 5
# HUP, INT, KILL and TERM.
_EVICTING_SIGNALS = (1, 2, 9, 15)


class Note(BaseModel):
    """That a test has started or ended."""

    has_ended: bool
    result: TestResult


@dataclass(frozen=True)
class Batch:
    # Dask's key for the task.
    key: str
    # The tests of each simulation.
    suites: list[dict[str, PlannedTest]]


@dataclass(frozen=True)
class Outcome:
    results: list[TestResult]
    error: GatewayError | None = None


def folder_name(worker_address: str) -> str:
    return digest(worker_address)[:12]


async def run_batch(order: ClusterRun, batch: Batch) -> Outcome:
    worker = get_worker()
    if order.version != __version__:
        problem = f"has hdl-gateway {__version__}, not {order.version}. Install the same on both."
        return Outcome([], SetupError(f"The worker {worker.address} {problem}"))
    if not order.folders.of_run(order.run).is_dir():
        problem = f"cannot see {order.folders.root}. Workers need the project at the same path."
        return Outcome([], SetupError(f"The worker {worker.address} {problem}"))

    attempt = _Attempt(order, batch, worker)
    work = asyncio.create_task(attempt.perform())
    try:
        # Dask does not interrupt a task that its client has dropped, or whose client has died.
        while not work.done() and worker.state.tasks[batch.key].state != "cancelled":
            await asyncio.wait([work], timeout=_POLL_S)
    finally:
        work.cancel()
        await asyncio.wait([work])
    if work.cancelled():
        return Outcome([])
    return Outcome(attempt.results(), work.result())


class _Attempt:
    """Writes each verdict down before it tells of it. If the worker is lost, the next attempt
    repeats only the tests that have none, with the same seeds. So no failure is retried.

    For `post_run` all tests run again, but each keeps its first verdict."""

    def __init__(self, order: ClusterRun, batch: Batch, worker: Worker) -> None:
        self._order = order
        self._batch = batch
        self._worker = worker
        self._journal = order.folders.of_run(order.run) / f"{batch.key}.jsonl"
        self._ended: dict[str, TestResult] = {}
        self._seeds: dict[str, str | None] = {}
        for note in _read(self._journal):
            self._tell(note)

    def results(self) -> list[TestResult]:
        return list(self._ended.values())

    async def perform(self) -> GatewayError | None:
        due = {
            name: replace(wanted, seed=self._seeds.get(name) or wanted.seed)
            for suite in self._batch.suites
            if self._order.is_one_batch or not suite.keys() <= self._ended.keys()
            for name, wanted in suite.items()
        }
        if not due:
            return None
        worker = self._worker
        events = self._order.execute(due, folder_name(worker.address), worker.state.nthreads)
        async with asyncio.TaskGroup() as held, aclosing(events):
            try:
                async for event in events:
                    if isinstance(event, Started):
                        self._note(Note(has_ended=False, result=event.result))
                    elif event.failure and event.failure.signal in _EVICTING_SIGNALS:
                        held.create_task(self._note_unless_evicted(event))
                    else:
                        self._note(Note(has_ended=True, result=event))
            except (ScriptError, SetupError) as error:
                if isinstance(error, ScriptError) and error.signal in _EVICTING_SIGNALS:
                    await asyncio.sleep(_EVICTION_S)
                return type(error)(f"{error} (On {worker.address}.)", **error.fields)
            except GatewayError as error:
                return error
            except OSError as error:
                return StorageError(f"{error} (On {worker.address}.)")
        return None

    async def _note_unless_evicted(self, result: TestResult) -> None:
        """A simulator that was killed along with its worker gave no verdict."""
        await asyncio.sleep(_EVICTION_S)
        self._note(Note(has_ended=True, result=result))

    def _note(self, note: Note) -> None:
        with self._journal.open("a", encoding="utf-8") as journal:
            journal.write(f"\n{note.model_dump_json(exclude_defaults=True)}")
        self._tell(note)

    def _tell(self, note: Note) -> None:
        name = note.result.name
        if name in self._ended:
            return
        self._seeds[name] = note.result.seed
        if note.has_ended:
            self._ended[name] = note.result
        message = [self._order.run, note.model_dump_json(exclude_defaults=True)]
        self._worker.log_event(TOPIC, message)


def _read(journal: Path) -> list[Note]:
    notes = []
    with suppress(FileNotFoundError), journal.open("rb") as lines:
        for line in lines:
            # A worker that was killed may have left half a line.
            with suppress(ValidationError):
                notes.append(Note.model_validate_json(line))
    return notes
