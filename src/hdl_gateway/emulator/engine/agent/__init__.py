"""Runs inside GHDL, whose process cocotb's VPI library gives a Python.

GHDL's VPI cannot reach records, array elements, single bits, reals or times, and silently ignores
some writes. So the agent uses VPI for callbacks only, and reads GHDL's own run-time structures.
"""

import atexit
import mmap
import os
import socket

from hdl_gateway.emulator.engine.wire import (
    CHANNEL_VARIABLE,
    RECORDING_VARIABLE,
    Channel,
    SharedPage,
)


def start() -> None:
    """Called once the design is elaborated, before any process has run."""
    from hdl_gateway.emulator.engine.agent.control import Control
    from hdl_gateway.ghdl.runtime.late_recording import Writer
    from hdl_gateway.ghdl.runtime.objects import RunningDesign

    connection, page = map(int, os.environ[CHANNEL_VARIABLE].split(","))
    design = RunningDesign()
    writer = Writer(path) if (path := os.environ[RECORDING_VARIABLE]) else None
    channel = Channel(socket.socket(fileno=connection))
    control = Control(channel, SharedPage.from_buffer(mmap.mmap(page, 0)), design, writer)
    # Signals stay readable here. A cbEndOfSimulation of our own would come after Python has gone.
    atexit.register(control.pause, "ended")
    control.pause("done")
