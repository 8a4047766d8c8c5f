"""The VPI calls that the agent needs, and handles for signals that VPI cannot name."""

import ctypes
import os
import struct
import traceback
from collections.abc import Callable
from ctypes import byref, c_int, c_uint64, c_void_p
from typing import Any

from hdl_gateway.ghdl.runtime import memory
from hdl_gateway.ghdl.runtime.model import VpiTime

VALUE_CHANGE, READ_WRITE_SYNCH, NEXT_TIME, AFTER_DELAY = 1, 6, 8, 9
DEPOSIT, FORCE, RELEASE = 1, 5, 6
EVENT_FLAG_OFFSET = 40
_MODULE, _NET, _SIM_TIME, _INTEGER_VALUE = 32, 36, 2, 6
_FINISH, _TIME_PRECISION = 67, 12

_ghdl = ctypes.CDLL(None)
for _name in ("vpi_iterate", "vpi_scan", "vpi_register_cb"):
    getattr(_ghdl, _name).restype = c_void_p

_Routine = ctypes.CFUNCTYPE(c_int, c_void_p)


class _CallbackData(ctypes.Structure):
    _fields_ = (
        ("reason", c_int),
        ("routine", _Routine),
        ("object", c_void_p),
        ("time", ctypes.POINTER(VpiTime)),
        ("value", c_void_p),
        ("index", c_int),
        ("user_data", c_void_p),
    )


def flush_files() -> None:
    _ghdl.fflush(None)


def now() -> int:
    time = VpiTime(_SIM_TIME)
    _ghdl.vpi_get_time(None, byref(time))
    return time.femtoseconds


def resolution() -> int:
    """The n of time steps of 1000^n fs, in which `now` and every delay count."""
    return (15 + int(_ghdl.vpi_get(_TIME_PRECISION, None))) // 3


def rewind(time: int) -> None:
    """Sets the clock back. Only safe when nothing has happened since `time`."""
    present = now()
    for address in memory.globals_holding(present):
        candidate = c_uint64.from_address(address)
        candidate.value = time
        if now() == time:
            return
        candidate.value = present
    raise LookupError("GHDL's clock")


def finish() -> None:
    """Ends the simulation. GHDL looks for this only after its timers."""
    _ghdl.vpi_control(_FINISH, 0)


def top_context() -> tuple[int, int]:
    """The top instance's address, and its architecture's run-time information."""
    handle = _ghdl.vpi_scan(c_void_p(_ghdl.vpi_iterate(_MODULE, None)))
    return memory.pointer(handle + 16), memory.pointer(handle + 24)


class Callback:
    """A Python function for GHDL to call. Keep it alive while it is registered."""

    def __init__(self, function: Callable[[], None]) -> None:
        def guarded(_: int) -> int:
            try:
                function()
            except BaseException:
                # ctypes would swallow this and let the simulation run on unattended.
                traceback.print_exc()
                os._exit(1)
            return 0

        self._routine = _Routine(guarded)

    def __call__(self) -> None:
        self._routine(0)

    def once(self, reason: int, delay: int = 0) -> int:
        time = VpiTime(_SIM_TIME, delay >> 32, delay & 0xFFFFFFFF)
        return _register(reason, self._routine, None, ctypes.pointer(time))

    def on_event(self, signal: "SignalHandle") -> int:
        return _register(VALUE_CHANGE, self._routine, signal.address, None)


def _register(reason: int, routine: Any, target: int | None, time: Any) -> int:
    return int(_ghdl.vpi_register_cb(byref(_CallbackData(reason, routine, target, time))))


def remove(registration: int) -> None:
    _ghdl.vpi_remove_cb(c_void_p(registration))


class SignalHandle:
    """A VPI handle on any scalar signal, made by describing it to GHDL as an integer signal."""

    def __init__(self, signal: int, *, driving: bool = False) -> None:
        self._block = ctypes.create_string_buffer(152)
        self.address = ctypes.addressof(self._block)
        scope, declaration, subtype, integer, slot = (
            self.address + offset for offset in (48, 56, 96, 128, 144)
        )
        # GHDL forces the driving value of an out port, and the effective value of a signal.
        vhpi_kind, rti_kind, mode = (1079, 18, 3) if driving else (1094, 16, 0)
        struct.pack_into("=i4xi4xQQQ", self._block, 0, _NET, vhpi_kind, 0, scope, declaration)
        struct.pack_into("=BBB5xQQQ", self._block, 56, rti_kind, 0, mode, 0, slot, subtype)
        struct.pack_into("=B7xQQ", self._block, 96, 37, 0, integer)
        struct.pack_into("=B15xQ", self._block, 128, 27, signal)


class Trigger:
    """Calls a function after the signal updates of each delta cycle in which `flag` is set.

    GHDL tests the flag itself, taking it for a signal's event flag, so an idle one costs nothing.
    """

    def __init__(self, function: Callable[[], None], signal: int | None = None) -> None:
        self._own_signal = ctypes.create_string_buffer(168)
        signal = signal or ctypes.addressof(self._own_signal)
        self.flag = ctypes.c_bool.from_address(signal + EVENT_FLAG_OFFSET)
        self._handle = SignalHandle(signal)
        self._callback = Callback(function)
        self.registration = self._callback.on_event(self._handle)


class EveryDelta:
    """Has GHDL call machine code after the signal updates of every delta cycle."""

    def __init__(self, procedure: Any) -> None:
        self._signal = ctypes.create_string_buffer(b"\1" * 168)
        self._handle = SignalHandle(ctypes.addressof(self._signal))
        routine = ctypes.cast(procedure, _Routine)
        self.registration = _register(VALUE_CHANGE, routine, self._handle.address, None)


class TimePublisher(EveryDelta):
    """Has GHDL write the time of every delta cycle to `time`, without entering Python."""

    def __init__(self, time: VpiTime) -> None:
        time.type = _SIM_TIME
        # Any harmless function will do.
        super().__init__(_ghdl.abs)
        # Registering would have made a private copy of the time structure.
        _CallbackData.from_address(self.registration + memory.WORD).time = ctypes.pointer(time)


# By operation: the global that points at the request queued last.
_queue_tails: dict[int, int] = {}


def put(signal: int, operation: int, value: bytes = b"", *, driving: bool = False) -> None:
    """Queues a force, a deposit or a release of one scalar for the coming delta cycle."""
    handle = SignalHandle(signal, driving=driving)
    is_unknown_queue = operation != RELEASE and operation not in _queue_tails
    before = memory.global_words() if is_unknown_queue else {}
    zero = struct.pack("=i4xq", _INTEGER_VALUE, 0)
    _ghdl.vpi_put_value(c_void_p(handle.address), zero, None, operation)
    if is_unknown_queue:
        after = memory.global_words()
        # A queue is a head and a tail, which the first request sets alike.
        (_queue_tails[operation],) = (
            address
            for address, word in after.items()
            if word != before[address] and word == after.get(address - memory.WORD)
        )
    if operation != RELEASE:
        # VPI carries 32 bits at most, so the value is written into the queued request.
        request = memory.pointer(_queue_tails[operation])
        if memory.pointer(request + 16) != signal:
            raise LookupError("GHDL's queue of forces")
        ctypes.memmove(request + 24, value, len(value))
