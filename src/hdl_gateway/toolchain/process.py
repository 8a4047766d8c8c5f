"""Child processes that have a deadline, never see the token, and never outlive us."""

import asyncio
import ctypes
import os
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from hdl_gateway.core.errors import SetupError, TimedOutError

MAX_OUTPUT_BYTES = 8 * 2**20
_PR_SET_PDEATHSIG = 1

Command = Sequence[str | Path]


class ProcessTimeoutError(TimedOutError):
    pass


@dataclass(frozen=True)
class Completed:
    status: int
    # Both streams, in order; only the last MAX_OUTPUT_BYTES.
    output: str


def find_program(name: str, advice: str) -> str:
    if found := shutil.which(name):
        return found
    raise SetupError(f"{name} was not found, or cannot be executed. {advice}")


def child_options(env: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Arguments for `Popen` and its asyncio twin. `env` adds to our own environment.

    On Linux the child dies with the *thread* that started it, so start it from one that lasts.
    """
    environment = {**os.environ, **(env or {})}
    environment.pop("HDL_GATEWAY_TOKEN", None)
    options: dict[str, Any] = {"env": environment, "start_new_session": True}
    if sys.platform == "linux":
        options["preexec_fn"] = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
    return options


def kill_tree(pid: int) -> None:
    """Kills a child and all its descendants, also those in process groups of their own."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        # Stopped first, so that it starts no child after the list is made.
        root.suspend()
        for process in [*root.children(recursive=True), root]:
            with suppress(psutil.Error):
                process.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


async def start(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    **streams: Any,
) -> asyncio.subprocess.Process:
    """Starts a child with no standard input, unless `streams` gives one. End it with `stop`."""
    streams.setdefault("stdin", asyncio.subprocess.DEVNULL)
    try:
        return await asyncio.create_subprocess_exec(
            command[0], *command[1:], cwd=cwd, **child_options(env), **streams
        )
    except OSError as error:
        raise SetupError(f"{command[0]} could not be started: {error}") from None


async def stop(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        kill_tree(process.pid)
    # asyncio reports the exit only once the pipes are drained.
    await process.communicate()


async def run(
    command: Command,
    *,
    timeout_s: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Completed:
    """Runs a command to its end. A timeout or a cancellation kills all that it started."""
    pipe, merged = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
    process = await start(command, cwd=cwd, env=env, stdout=pipe, stderr=merged)
    assert process.stdout
    output = bytearray()
    try:
        async with asyncio.timeout(timeout_s):
            while chunk := await process.stdout.read(2**16):
                output += chunk
                del output[:-MAX_OUTPUT_BYTES]
            return Completed(await process.wait(), output.decode(errors="replace"))
    except TimeoutError:
        raise ProcessTimeoutError(
            f"{Path(command[0]).name} did not finish within {timeout_s:g} s and was stopped."
        ) from None
    finally:
        await stop(process)
