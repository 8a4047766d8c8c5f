"""The C streams that GHDL has open. It takes no notice when a write to one fails."""

import ctypes
from pathlib import Path

from hdl_gateway.ghdl.runtime import layout
from hdl_gateway.ghdl.runtime.memory import pointer

_libc = ctypes.CDLL(None)
_first_stream = ctypes.c_uint64.in_dll(_libc, "_IO_list_all")


def open_streams() -> set[int]:
    streams, stream = set(), _first_stream.value
    while stream:
        streams.add(stream)
        stream = pointer(stream + layout.NEXT_STREAM)
    return streams


def failed_streams() -> set[int]:
    """Flushes all, and returns those that have ever failed."""
    _libc.fflush(None)
    return {each for each in open_streams() if _libc.ferror(ctypes.c_void_p(each))}


def file_of(stream: int) -> Path:
    return Path(f"/proc/self/fd/{_libc.fileno(ctypes.c_void_p(stream))}").readlink()
