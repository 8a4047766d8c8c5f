"""What the emulator and its agent inside GHDL say to each other."""

import ctypes
import pickle
import socket
from dataclasses import dataclass
from typing import Any, Literal

from hdl_gateway.ghdl.runtime.layout import SIGNAL_BYTES, SignalRecord
from hdl_gateway.ghdl.runtime.model import ScalarRange, Scalars, VpiTime
from hdl_gateway.waves.conditions.tree import Name, Node

CHANNEL_VARIABLE = "HDL_GATEWAY_AGENT"
# Where the agent is to record, or empty.
RECORDING_VARIABLE = "HDL_GATEWAY_AGENT_RECORDS"
# GHDL is started with this limit of delta cycles, by which the agent finds where it is kept.
FIRST_DELTA_LIMIT = 1_928_374_651
# The agent keeps a timer here, and learns from reaching it that nothing else is left to happen.
HORIZON = 2**63 - 2
# In the tree of a watch, the time.
NOW = Name("$now")

ForceKind = Literal["freeze", "drive", "deposit"]
PauseReason = Literal["done", "starved", "stopped", "reported", "ended"]


@dataclass(frozen=True)
class ForceRequest:
    part: ScalarRange
    kind: ForceKind
    # Absolute times.
    values: list[tuple[int, Scalars]]
    period: int | None = None
    cancel_at: int | None = None


@dataclass(frozen=True)
class WatchRequest:
    # Only And, Or, `changed`, and comparisons with an ExactValue.
    tree: Node
    # The signals, by their names in the tree.
    parts: dict[str, ScalarRange]
    # Of each signal that is a bit: a letter for each position, with L and H as 0 and 1.
    levels: dict[str, str]


class SharedPage(ctypes.Structure):
    """Memory that both processes map, so that a running GHDL needs no Python to be watched."""

    _fields_ = (
        # GHDL writes the time of every delta cycle here.
        ("time", VpiTime),
        # The agent lays a dummy signal over these; its event flag asks for a stop.
        ("signal_head", ctypes.c_byte * SignalRecord.event.offset),
        ("stop", ctypes.c_bool),
        ("signal_tail", ctypes.c_byte * (SIGNAL_BYTES - SignalRecord.active.offset)),
    )


class AgentChannel:
    """Pickles over a socket pair that only the two processes hold."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection

    def send(self, *message: object) -> None:
        data = pickle.dumps(message)
        self.socket.sendall(len(data).to_bytes(4) + data)

    def receive(self) -> tuple[Any, ...]:
        message: tuple[Any, ...] = pickle.loads(self._exactly(int.from_bytes(self._exactly(4))))
        return message

    def _exactly(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if not (more := self.socket.recv(count - len(data), socket.MSG_WAITALL)):
                raise EOFError
            data += more
        return data
