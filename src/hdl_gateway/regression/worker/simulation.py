"""What is known of the simulation that the current thread runs."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from subprocess import Popen
from typing import Any


class ThreadSimulation(threading.local):
    def __init__(self) -> None:
        # Kept from test to test, as some simulators are.
        self.processes: list[Popen[Any]] = []
        self.facts: dict[str, Any] = {}
        self.top = ""

    def adopt(self, process: Popen[Any]) -> None:
        self.processes[:] = [each for each in self.processes if each.returncode is None]
        self.processes.append(process)
        if self.facts.get("timed_out"):
            kill(process)

    def alarm(self, seconds: float) -> threading.Timer:
        """Started, it ends this thread's simulator after `seconds`, which fails that one test."""
        facts, processes = self.facts, self.processes

        def ring() -> None:
            facts["timed_out"] = True
            for process in list(processes):
                kill(process)

        return threading.Timer(min(seconds, threading.TIMEOUT_MAX), ring)


def kill(process: Popen[Any]) -> None:
    if process.returncode is None:
        with suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)


def _detacher() -> Callable[[], None] | None:
    """What a simulator does before it starts: it leads a process group, and dies with us."""
    if sys.platform == "win32":
        return None
    if sys.platform != "linux":
        return os.setpgrp
    prctl, set_death_signal = ctypes.CDLL(None).prctl, 1

    def detach() -> None:
        os.setpgrp()
        prctl(set_death_signal, signal.SIGKILL)

    return detach


current = ThreadSimulation()
detach = _detacher()
