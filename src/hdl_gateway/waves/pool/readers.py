"""The reader processes, which keep heavy work, and any crash, out of the gateway."""

import asyncio
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from hdl_gateway.core.errors import CrashError, GatewayError
from hdl_gateway.toolchain import process
from hdl_gateway.waves.answers import Answer
from hdl_gateway.waves.pool.live import LiveSource
from hdl_gateway.waves.pool.messages import LENGTH, Inquiry, LiveCall, Refusal, encode
from hdl_gateway.waves.questions import Question

MAX_READERS = 3

# A second reader starts cold, so a short wait for a busy one is the better deal.
_PATIENCE_S = 0.5
# For a reader to finish writing its cache.
_CLOSING_S = 3
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # By default, glibc hands each passing array back to the kernel, which then zeroes it anew.
    "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(32 * 2**20),
}

_Reader = asyncio.subprocess.Process
_A = TypeVar("_A", bound=Answer)


class ReaderPool:
    def __init__(self, workspace_root: Path) -> None:
        self._root = workspace_root
        # Each is a reader that has started or is starting. The latest used has the warmest cache.
        self._idle: asyncio.LifoQueue[asyncio.Task[_Reader]] = asyncio.LifoQueue()
        self._all: set[asyncio.Task[_Reader]] = set()

    def warm_up(self) -> None:
        if not self._all:
            self._idle.put_nowait(self._start())

    async def ask(self, question: Question[_A], sources: Sequence[Path | LiveSource]) -> _A:
        slot = await self._acquire()
        try:
            answer, live_error = await _converse(await asyncio.shield(slot), question, sources)
        except BaseException as error:
            # Cancelled or broken in mid-question: only a new process is in a known state.
            status = await self._discard(slot)
            if isinstance(
                error, asyncio.IncompleteReadError | ConnectionResetError | BrokenPipeError
            ):
                raise CrashError(
                    f"The waveform reader died (status {status}). The file may be damaged, or too "
                    "large for this machine's memory. The next question starts a new reader."
                ) from None
            raise
        self._idle.put_nowait(slot)
        if isinstance(answer, Refusal):
            raise live_error or answer.as_error()
        return answer

    async def aclose(self) -> None:
        await asyncio.gather(*(self._discard(slot, _CLOSING_S) for slot in list(self._all)))

    def _start(self) -> "asyncio.Task[_Reader]":
        command: process.Command = [
            sys.executable,
            "-P",
            "-m",
            "hdl_gateway.waves.pool.worker",
            self._root,
        ]
        pipe = asyncio.subprocess.PIPE
        slot = asyncio.create_task(
            process.start(command, env=_ENVIRONMENT, stdin=pipe, stdout=pipe)
        )
        self._all.add(slot)
        return slot

    async def _acquire(self) -> "asyncio.Task[_Reader]":
        while True:
            self.warm_up()
            try:
                async with asyncio.timeout(_PATIENCE_S):
                    slot = await self._idle.get()
            except TimeoutError:
                if len(self._all) < MAX_READERS:
                    return self._start()
                continue
            if not slot.done() or slot.exception() or slot.result().returncode is None:
                return slot
            await self._discard(slot)

    async def _discard(self, slot: "asyncio.Task[_Reader]", grace_s: float = 0) -> int | None:
        self._all.discard(slot)
        with suppress(GatewayError):
            reader = await slot
            assert reader.stdin
            reader.stdin.close()
            if grace_s:
                with suppress(TimeoutError):
                    await asyncio.wait_for(reader.wait(), grace_s)
            if reader.returncode is None:
                process.kill_tree(reader.pid)
            return await reader.wait()
        return None


async def _converse(
    reader: _Reader, question: Question[_A], sources: Sequence[Path | LiveSource]
) -> tuple[_A | Refusal, GatewayError | None]:
    """The answer, and the error of a live target if that is why it failed."""
    assert reader.stdin
    assert reader.stdout
    paths = tuple(each if isinstance(each, Path) else None for each in sources)
    outgoing: object = Inquiry(question, paths)
    live_error = None
    while True:
        reader.stdin.write(encode(outgoing))
        await reader.stdin.drain()
        (length,) = LENGTH.unpack(await reader.stdout.readexactly(LENGTH.size))
        message = pickle.loads(await reader.stdout.readexactly(length))
        if not isinstance(message, LiveCall):
            return message, live_error
        try:
            outgoing = await getattr(sources[message.source], message.method)(*message.arguments)
        except GatewayError as error:
            outgoing, live_error = Refusal.of(error), error
