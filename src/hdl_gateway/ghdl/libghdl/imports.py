"""Taking the place of a function in the library's table of imports."""

import ctypes
import os
from typing import Any

from hdl_gateway.ghdl.runtime import memory


def replace_import(library: str, name: str, callback: Any) -> int:
    """Returns the real function's address. Keep `callback` alive."""
    found: Any = getattr(ctypes.CDLL(library), name, None)
    real = ctypes.cast(found, ctypes.c_void_p).value
    spans = memory.ranges_of(os.path.realpath(library), "r") if real else ()
    pointer = bytes(ctypes.c_uint64(real or 0))
    places = [at for span in spans for at in memory.search(span, pointer)]
    if not (real and places):
        raise LookupError(f"libghdl does not import {name}")
    for place in places:
        memory.overwrite(place, ctypes.cast(callback, ctypes.c_void_p).value or 0)
    return real
