"""One live GHDL process, and the emulator's end of the channel to the agent in it."""

import ctypes
import mmap
import os
import select
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hdl_gateway.emulator.wire import CHANNEL_VARIABLE, HORIZON, Channel, PauseReason, SharedPage
from hdl_gateway.errors import GatewayError
from hdl_gateway.ghdl.runtime.bridge import bridge
from hdl_gateway.toolchain.process import child_options, kill_tree

# Questa's own default is 10 million; GHDL's 5,000 is reached by a script that forces in a loop.
MAX_DELTAS = 1_000_000
MAX_LINE_BYTES = 2**16
POLL_S = 0.02
# How long a process of the design may run without a wait statement once a stop is asked for.
STOP_GRACE_S = 5.0


class SimulatorGoneError(GatewayError):
    pass


@dataclass(frozen=True)
class Launch:
    """A GHDL command that runs a design; our own run options are appended to it."""

    command: list[str]
    cwd: Path
    env: dict[str, str] = field(default_factory=dict)


class Simulation:
    def __init__(
        self,
        launch: Launch,
        options: list[str],
        on_output: Callable[[str], None],
        should_stop: Callable[[], bool],
    ) -> None:
        """Returns with the design elaborated and waiting at time 0."""
        self._on_output = on_output
        self._should_stop = should_stop
        self._partial_line = b""
        self._paused_at = 0
        self.is_running = False
        self.has_ended = False

        library, bridge_environment = bridge("hdl_gateway.emulator.agent:start")
        environment = launch.env | bridge_environment
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        with theirs, os.fdopen(os.memfd_create("page"), "r+b") as page:
            page.truncate(ctypes.sizeof(SharedPage))
            self._page = SharedPage.from_buffer(mmap.mmap(page.fileno(), 0))
            shared = (theirs.fileno(), page.fileno())
            environment[CHANNEL_VARIABLE] = f"{shared[0]},{shared[1]}"
            self._process = subprocess.Popen(
                [*launch.command, f"--vpi={library}", f"--stop-delta={MAX_DELTAS}", *options],
                cwd=launch.cwd,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=shared,
                **child_options(environment),
            )
        assert self._process.stdout
        self._output = self._process.stdout.fileno()
        os.set_blocking(self._output, False)
        self._await_pause(lambda number: None)

    @property
    def now(self) -> int:
        """Safe to read from any thread."""
        if self.is_running and (published := self._page.time.femtoseconds) < HORIZON:
            return max(published, self._paused_at)
        return self._paused_at

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    def request(self, name: str, *arguments: object) -> Any:
        try:
            self._send(name, *arguments)
            kind, value, *_ = self._channel.receive()
        except (EOFError, OSError):
            raise self._gone() from None
        # GHDL catches a crash in the agent, and ends the simulation.
        if kind == "paused":
            raise self._gone()
        if kind == "error":
            raise GatewayError(value)
        return value

    def run(
        self,
        on_when: Callable[[int], None],
        until: int = HORIZON,
        *,
        deltas: int = 0,
        to_next_time: bool = False,
    ) -> PauseReason:
        self._page.stop = False
        self.is_running = True
        try:
            self._send("resume", until, deltas, to_next_time)
            return self._await_pause(on_when)
        finally:
            self.is_running = False

    def stop(self) -> None:
        """Pauses the run at the end of the present time step."""
        self._page.stop = True

    def close(self) -> None:
        if self.is_alive:
            kill_tree(self._process.pid)
            self._process.wait()
        self._channel.socket.close()
        # Dropping the shared one closes its mapping and descriptor now, not at a later collection.
        self._page = SharedPage()
        assert self._process.stdout
        self._process.stdout.close()

    def _send(self, *message: object) -> None:
        if not self.is_alive:
            raise SimulatorGoneError("GHDL is no longer running. `restart` starts it again.")
        try:
            self._channel.send(*message)
        except OSError:
            raise self._gone() from None

    def _await_pause(self, on_when: Callable[[int], None]) -> PauseReason:
        channel, stop_asked_at = self._channel.socket.fileno(), None
        while True:
            ready, _, _ = select.select([channel, self._output], [], [], POLL_S)
            if channel in ready:
                try:
                    kind, detail, self._paused_at = self._channel.receive()
                except (EOFError, OSError):
                    raise self._gone() from None
                while self._read_output():
                    pass
                if kind == "paused":
                    self.has_ended = detail == "ended"
                    self._end_line()
                    reason: PauseReason = detail
                    return reason
                on_when(detail)
                self._send("resume")
            elif ready:
                self._read_output()
            if stop_asked_at is None and self._should_stop():
                stop_asked_at = time.monotonic()
                self.stop()
            elif stop_asked_at and time.monotonic() > stop_asked_at + STOP_GRACE_S:
                self._paused_at = self.now
                self.close()
                raise SimulatorGoneError(
                    f"The design ran for {STOP_GRACE_S:g} s after the stop without reaching the "
                    "end of a time step, so GHDL was ended. Look for a loop with no wait. "
                    "`restart` starts it again."
                )

    def _read_output(self) -> bool:
        try:
            data = os.read(self._output, 2**16)
        except BlockingIOError:
            return False
        *lines, self._partial_line = (self._partial_line + data).split(b"\n")
        for line in lines:
            self._on_output(line.decode(errors="replace"))
        if len(self._partial_line) > MAX_LINE_BYTES:
            self._end_line()
        return bool(data)

    def _end_line(self) -> None:
        line, self._partial_line = self._partial_line, b""
        if line:
            self._on_output(line.decode(errors="replace"))

    def _gone(self) -> SimulatorGoneError:
        self._paused_at = self.now
        try:
            status = self._process.wait(1)
        except subprocess.TimeoutExpired:
            status = None
        while self._read_output():
            pass
        self._end_line()
        self.close()
        how = f"was killed by signal {-status}" if status and status < 0 else "crashed"
        return SimulatorGoneError(f"GHDL {how}. `restart` starts it again.")
