"""Starts GHDL's GHW writer after elaboration, once the hierarchy has been mended for it."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_int32, c_void_p

from hdl_gateway.ghdl.runtime import memory

# The writer's entry points follow a pointer to this, in the record that it registers.
_DESCRIPTION = b"ghw: save waveforms in ghw file format"


def start_recording(path: str) -> None:
    code = memory.program_ranges("x")
    for description in memory.places_of(_DESCRIPTION):
        for record in memory.places_of(bytes(ctypes.c_uint64(description))):
            words = memory.pointers(record, 7)
            entries = [word for word in words if any(word in each for each in code)]
            if len(entries) >= 5:
                take_option, _, initialise, start = entries[:4]
                option = b"--wave=" + os.fsencode(path)
                # Ada passes a string as its characters and its bounds.
                bounds = (c_int32 * 2)(1, len(option))
                ctypes.CFUNCTYPE(c_bool, c_char_p, c_void_p)(take_option)(option, bounds)
                ctypes.CFUNCTYPE(None)(initialise)()
                ctypes.CFUNCTYPE(None)(start)()
                return
    raise LookupError("GHDL's GHW writer")
