"""GHDL's record for one scalar signal."""

import ctypes
from ctypes import c_bool, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any

from hdl_gateway.ghdl.runtime import memory

DRIVING_FORCED, EFFECTIVE_FORCED = 1 << 8, 1 << 9
INTEGER_MODE = 3
NO_NET, ONE_DRIVER_NET = 0, -1
_BUFFER, _OUT, _INOUT = 2, 3, 4
_NULL_TRANSACTION = 2
_DRIVER_BYTES = 24

# By the signal's `mode`.
_CELLS: tuple[Any, ...] = (c_uint8, c_uint8, c_uint32, c_int32, c_int64, ctypes.c_double)
_Resolver = ctypes.CFUNCTYPE(
    None, c_uint64, c_uint64, ctypes.c_char_p, c_uint32, c_uint32, c_uint32
)


class _Transaction(ctypes.Structure):
    _fields_ = (("kind", c_uint8), ("next", c_uint64), ("time", c_int64), ("value", c_uint64))


class Signal(ctypes.Structure):
    driving: int

    _fields_ = (
        ("driving", c_uint64),
        ("_history", c_uint64 * 3),
        ("effective_address", c_uint64),
        ("event", c_bool),
        ("active", c_bool),
        # Unless set, an assignment that seems to change nothing is skipped.
        ("keeps_transactions", c_bool),
        ("mode", c_uint8),
        ("flags", c_uint16),
        ("net", c_int32),
        ("_links", c_uint64 * 4),
        ("port_count", c_uint32),
        ("ports", c_uint64),
        ("recording_id", c_uint32),
        ("_padding", c_uint32),
        ("port_mode", c_uint64, 8),
        ("driver_count", c_uint32),
        ("drivers", c_uint64),
        ("actual", c_uint64),
        ("resolution", c_uint64),
    )

    @property
    def address(self) -> int:
        return ctypes.addressof(self)

    @property
    def cell(self) -> Any:
        """The effective value, as a ctypes number that follows it."""
        return _CELLS[self.mode].from_address(self.effective_address)

    def encode(self, value: float) -> bytes:
        return bytes(_CELLS[self.mode](value))

    @property
    def drives_outwards(self) -> bool:
        return self.port_mode in (_BUFFER, _OUT, _INOUT)

    @property
    def source_ports(self) -> list["Signal"]:
        return [Signal.from_address(each) for each in memory.pointers(self.ports, self.port_count)]

    @property
    def has_sources(self) -> bool:
        return bool(self.driver_count or self.port_count)

    @property
    def is_driven(self) -> bool:
        """By a process or a port, here or through the signal outside."""
        return self.has_sources or bool(self.actual and Signal.from_address(self.actual).is_driven)

    def _transaction(self, driver: int) -> _Transaction:
        return _Transaction.from_address(memory.pointer(self.drivers + driver * _DRIVER_BYTES))

    def has_transaction_after(self, time: int) -> bool:
        following = self._transaction(0).next
        return bool(following) and _Transaction.from_address(following).time > time

    def unforced_driving(self) -> int:
        """The driving value's bits as the sources give them, even while it is forced."""
        if not (self.flags & DRIVING_FORCED and self.has_sources):
            return int(self.driving)
        if not self.resolution:
            return int(
                self._transaction(0).value if self.driver_count else self.source_ports[0].driving
            )
        forced = self.driving
        function, instance, target = memory.pointers(self.resolution, 3)
        connected = bytes(
            self._transaction(driver).kind != _NULL_TRANSACTION
            for driver in range(self.driver_count)
        )
        _Resolver(function)(
            instance, target, connected, sum(connected), self.driver_count, self.port_count
        )
        resolved, self.driving = self.driving, forced
        return int(resolved)

    def keep_transactions(self) -> None:
        """Makes every assignment count, so that it ends a deposit and is not lost to a force."""
        self.keeps_transactions = True
        for source in self.source_ports:
            source.keep_transactions()
        if self.actual and not self.drives_outwards:
            Signal.from_address(self.actual).keep_transactions()
