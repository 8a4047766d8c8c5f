"""Speed-ups for GHDL. None changes the commands' meaning, so none can change a verdict."""

from __future__ import annotations

import subprocess
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

from vunit import ostools
from vunit.sim_if import ghdl

from .patching import around
from .simulation import current, detach
from .test_inputs import InputTracker
from .tracing.accesses import LINKING

# Windows allows a command line 32767 characters.
_LONGEST_COMMAND = 30_000
_CHUNK_BYTES = 2**16
# GHDL's heap grows to some 30 MB for each test, by default in steps of 4 kB.
_FEWER_PAGE_FAULTS = (
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304:glibc.malloc.mmap_threshold=33554432"
)


def install(tracker: InputTracker) -> None:
    interface = ghdl.GHDLInterface
    interface._get_version_output = staticmethod(lru_cache(None)(interface._get_version_output))
    _Process.tracker = tracker
    ghdl.Process = _Process


def compile_in_batches(graph: Any, changed: list[Any] | None, needs: list[list[int]]) -> None:
    """One `ghdl -a` for each run of files with the same options."""

    @around(ghdl.GHDLInterface, "compile_source_files")
    def compile_files(
        original: Callable[..., Any], simulator: Any, project: Any, *args: Any, **kwargs: Any
    ) -> None:
        files = project.get_source_files_in_order()
        if kwargs.get("target_files") is None and all(map(_can_be_batched, files)):
            outdated = graph.get_dependent(
                project._get_files_to_recompile(files, graph, True) if changed is None else changed
            )
            ordered = _by_library(graph.toposort(), outdated, needs) if outdated else []
            if all(_analyse(project, *batch) for batch in _batches(simulator, ordered)):
                return
        # File by file, which puts the blame for an error on the right one.
        original(simulator, project, *args, **kwargs)


def _by_library(files: list[Any], outdated: set[Any], needs: list[list[int]]) -> list[Any]:
    """Stays with each library as long as it can, as each change costs a start of GHDL.

    A file stays after all that it names, and after the earlier files of its own library, where
    order decides between architectures.
    """
    pending = {number for number, file in enumerate(files) if file in outdated}
    queues: dict[str, deque[int]] = defaultdict(deque)
    for number in sorted(pending):
        queues[files[number].library.name].append(number)
    ordered: list[Any] = []

    def ready(queue: deque[int]) -> list[int]:
        taken: dict[int, None] = {}
        for number in queue:
            if any(n < number and n in pending and n not in taken for n in needs[number]):
                break
            taken[number] = None
        return list(taken)

    while pending:
        # A library that can be finished goes first, and else the longest run.
        runs = [(ready(queue), queue) for queue in queues.values() if queue]
        run, queue = max(runs, key=lambda each: (len(each[0]) == len(each[1]), len(each[0])))
        pending.difference_update(run)
        ordered += [files[queue.popleft()] for _ in run]
    return ordered


def _can_be_batched(file: Any) -> bool:
    return file.is_vhdl and not file.compile_options.get("enable_coverage")


def _batches(simulator: Any, files: list[Any]) -> Iterator[tuple[list[str], list[Any]]]:
    for command, group in groupby(files, lambda f: simulator.compile_source_file_command(f)[:-1]):
        batch: list[Any] = []
        room = left = _LONGEST_COMMAND - len(" ".join(command))
        for file in group:
            if batch and len(file.name) + 3 > left:
                yield command, batch
                batch, left = [], room
            batch.append(file)
            left -= len(file.name) + 3
        yield command, batch


def _analyse(project: Any, command: list[str], files: list[Any]) -> bool:
    done = subprocess.run(
        command + [file.name for file in files], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode == 0:
        print(done.stdout.decode(errors="replace"), end="")
        for file in files:
            project.update(file)
    return done.returncode == 0


class _Process:
    """As VUnit's, without its polling, its thread for each process, or an open standard input."""

    NonZeroExitCode = ostools.Process.NonZeroExitCode
    tracker: InputTracker

    def __init__(self, command: list[str], env: dict[str, str]) -> None:
        self._command = command
        self._env = {"GLIBC_TUNABLES": _FEWER_PAGE_FAULTS, **env}

    def consume_output(self) -> None:
        command = self._command
        is_linked = command[1] == "--elab-run" and "-o" in command
        # A test may build foreign code of its own to link in.
        is_special = any(word.startswith(("-Wl,", "--no-run")) for word in command)
        self._run(self._link_once() if is_linked and not is_special else command)

    def _link_once(self) -> list[str]:
        """For the llvm and gcc back ends, whose program takes its generics when it starts."""
        command = self._command
        output = command.index("-o") + 1
        run_options = current.facts["launch"]["first_run_option"]
        build = [command[0], "-e", *command[2:run_options]]
        key = tuple(build[:output] + build[output + 1 :])
        with _link_locks.setdefault(key, threading.Lock()):
            if key not in _programs:
                with self.tracker.phase(LINKING):
                    self._run(build)
                _programs[key] = command[output]
        return [_programs[key], *command[run_options:]]

    def _run(self, command: list[str]) -> None:
        with subprocess.Popen(
            command,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=detach,
        ) as process:
            current.adopt(process)
            output: Any = process.stdout
            while chunk := output.read1(_CHUNK_BYTES):
                # Whole lines, so that no character or colour code is cut in two.
                if not chunk.endswith(b"\n"):
                    chunk += output.readline(_CHUNK_BYTES)
                sys.stdout.write(chunk.decode(errors="ignore").replace("\r\n", "\n"))
                sys.stdout.flush()
        current.facts["exit_status"] = process.returncode
        if process.returncode != 0:
            raise self.NonZeroExitCode


_programs: dict[tuple[str, ...], str] = {}
_link_locks: dict[tuple[str, ...], threading.Lock] = {}
