"""The client's side of Dask: submits batches, and yields each test's events exactly once."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError
from distributed.comm.addressing import get_address_host_port

from hdl_gateway.core.errors import CrashError, GatewayError, SetupError, UnreachableError, excerpt
from hdl_gateway.regression.cluster import guard
from hdl_gateway.regression.cluster.order import ClusterRun
from hdl_gateway.regression.cluster.task import TOPIC, Batch, Note, Outcome, folder_name, run_batch
from hdl_gateway.regression.run.errors import ScriptError
from hdl_gateway.regression.run.executor import Event, Started

CONNECT_TIMEOUT_S = 10


class ClusterConnection:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address

    async def workers(self) -> dict[str, int]:
        """The threads of each worker, by the name of its folder."""
        threads = await self._client.nthreads()
        return {folder_name(address): count for address, count in threads.items()}

    async def run(self, order: ClusterRun, batches: Sequence[Batch]) -> AsyncGenerator[Event, None]:
        inbox: asyncio.Queue[Note | Outcome] = asyncio.Queue()

        def receive(event: tuple[float, tuple[str, str]]) -> None:
            _, (run, note) = event
            if run == order.run:
                inbox.put_nowait(Note.model_validate_json(note))

        async def follow(batch: Batch, future: Future[Outcome]) -> None:
            try:
                inbox.put_nowait(await self._outcome(batch, future))
            finally:
                # Else Dask would run the batch again if the worker that holds its outcome goes.
                future.release()  # type: ignore[no-untyped-call]

        self._client.subscribe_topic(TOPIC, receive)
        followers = []
        ended: set[str] = set()
        deferred: GatewayError | None = None
        try:
            for rank, batch in enumerate(batches):
                future = self._client.submit(
                    run_batch, order, batch, key=batch.key, priority=-rank, retries=0
                )
                followers.append(asyncio.create_task(follow(batch, future)))
                await asyncio.sleep(0)
            left = len(batches)
            while left:
                item = await inbox.get()
                if isinstance(item, Note):
                    if item.result.name not in ended:
                        ended.update([item.result.name] if item.has_ended else [])
                        yield item.result if item.has_ended else Started(item.result)
                    continue
                outcome = item
                left -= 1
                # An outcome can overtake the notes of its batch.
                for result in outcome.results:
                    if result.name not in ended:
                        ended.add(result.name)
                        yield result
                if outcome.error and _ends_the_run(outcome):
                    raise outcome.error
                deferred = deferred or outcome.error
        finally:
            for follower in followers:
                follower.cancel()
            await asyncio.gather(*followers, return_exceptions=True)
        if deferred:
            raise deferred

    async def _outcome(self, batch: Batch, future: Future[Outcome]) -> Outcome:
        try:
            outcome: Outcome = await future
        except KilledWorker as error:
            first = next(iter(batch.suites[0]))
            message = (
                f"Dask gave up on the batch that begins with {excerpt(first)}, after "
                f"{error.allowed_failures + 1} workers died while they had it."
            )
            return Outcome([], _AbandonedError(message, output=""))
        except (FutureCancelledError, OSError) as error:
            message = f"The run on the cluster at {self._address} broke off: {error}"
            return Outcome([], _BrokenOffError(excerpt(message, 500), output=""))
        except Exception as error:
            message = (
                f"The cluster at {self._address} could not run a batch. Its scheduler and workers "
                f"need the same hdl-gateway as this machine. {excerpt(repr(error), 500)}"
            )
            return Outcome([], SetupError(message))
        return outcome


class _AbandonedError(ScriptError):
    code = CrashError.code


class _BrokenOffError(ScriptError):
    code = UnreachableError.code


def _ends_the_run(outcome: Outcome) -> bool:
    """A script that fails after its tests, as in `post_run`, lets the other batches run."""
    if isinstance(outcome.error, _AbandonedError):
        return False
    return not (outcome.results and isinstance(outcome.error, ScriptError))


@asynccontextmanager
async def connected(address: str) -> AsyncIterator[ClusterConnection]:
    """Leaving drops every task, and the workers then stop their simulators."""
    guard.install()
    async with AsyncExitStack() as stack:
        try:
            if not 0 < get_address_host_port(address)[1] < 2**16:
                raise ValueError("There is no such port.")
            client = Client(  # type: ignore[no-untyped-call]
                address,
                asynchronous=True,
                set_as_default=False,
                timeout=CONNECT_TIMEOUT_S,
                name="hdl-gateway",
            )
            stack.push_async_callback(client.close)
            await client
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = excerpt(f"{error}. {error.__cause__ or ''}".strip(), 300)
            raise UnreachableError(
                f"No Dask scheduler answers at {excerpt(address)}, so no test was run. Check the "
                f"address, or start `hdl-gateway cluster scheduler`. {cause}"
            ) from None
        yield ClusterConnection(client, address)
