"""Reading GHDL's memory, and finding the few globals that it does not export."""

import ctypes
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

WORD = 8


def pointer(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def uint32(address: int) -> int:
    return ctypes.c_uint32.from_address(address).value


def byte(address: int) -> int:
    return ctypes.c_uint8.from_address(address).value


def pointers(address: int, count: int) -> list[int]:
    return list((ctypes.c_uint64 * count).from_address(address)) if count else []


def text(address: int) -> str:
    """The C string that the pointer at `address` leads to. VHDL source is Latin-1."""
    target = pointer(address)
    return ctypes.string_at(target).decode("latin-1") if target else ""


@cache
def _globals_range() -> range:
    """The program's writable data, and the zero-filled data that follows it."""
    program = str(Path("/proc/self/exe").readlink())
    maps = [line.split(maxsplit=5) for line in Path("/proc/self/maps").read_text().splitlines()]
    for data, following in pairwise(maps):
        if data[1].startswith("rw") and data[5:] == [program]:
            start, end = data[0].split("-")
            if following[0].startswith(end) and not following[5:]:
                end = following[0].split("-")[1]
            return range(int(start, 16), int(end, 16), WORD)
    raise LookupError("GHDL's data segment")


def global_words() -> dict[int, int]:
    """Every global's present value, by address. There are about 12,000."""
    addresses = _globals_range()
    return dict(zip(addresses, pointers(addresses.start, len(addresses)), strict=True))


def globals_holding(value: int) -> Iterator[int]:
    addresses = _globals_range()
    data = ctypes.string_at(addresses.start, len(addresses) * WORD)
    position = -1
    while (position := data.find(bytes(ctypes.c_uint64(value)), position + 1)) >= 0:
        if position % WORD == 0:
            yield addresses.start + position
