"""Starts one of GHDL's waveform writers after elaboration, on a hierarchy that it can take."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_int32, c_void_p

from hdl_gateway.ghdl.runtime import memory, stand_in
from hdl_gateway.ghdl.runtime.memory import WORD, pointer

# By its option. A writer's entry points follow a pointer to this, in the record that it registers.
_DESCRIPTIONS = {
    "--wave": b"ghw: save waveforms in ghw file format",
    "--vcd": b"vcd: save waveforms in vcf file format",
    "--fst": b"fst: dump waveform in fst file format",
}
# In glibc's FILE.
_NEXT_STREAM = 104

Procedure = ctypes.CFUNCTYPE(None)
_libc = ctypes.CDLL(None)


class Writer:
    def __init__(self, path: str, option: str = "--wave") -> None:
        take_option, _, initialise, start, self.finish_slot = _entry_slots(_DESCRIPTIONS[option])
        word = os.fsencode(f"{option}={path}")
        # Ada passes a string as its characters and its bounds.
        bounds = (c_int32 * 2)(1, len(word))
        streams = _open_streams()
        ctypes.CFUNCTYPE(c_bool, c_char_p, c_void_p)(pointer(take_option))(word, bounds)
        with stand_in.in_place():
            Procedure(pointer(initialise))()
            self._streams = _open_streams() - streams
            before = memory.global_words()
            Procedure(pointer(start))()
        # The procedure that writes the present time and what has changed.
        self.cycle = _new_cycle_hook(before)

    def is_whole(self) -> bool:
        """False once a write has failed, as on a full disk. GHDL itself takes no notice."""
        streams = map(c_void_p, self._streams)
        return not any(_libc.fflush(each) or _libc.ferror(each) for each in streams)


def start_recording(path: str) -> Writer:
    return Writer(path)


def _entry_slots(description: bytes) -> list[int]:
    code = memory.program_ranges("x")
    for text in memory.places_of(description):
        for record in memory.places_of(bytes(ctypes.c_uint64(text))):
            slots = range(record, record + 7 * WORD, WORD)
            entries = [slot for slot in slots if any(pointer(slot) in each for each in code)]
            if len(entries) >= 5:
                return entries[:5]
    raise LookupError("GHDL's waveform writer")


def _open_streams() -> set[int]:
    streams, stream = set(), ctypes.c_uint64.in_dll(_libc, "_IO_list_all").value
    while stream:
        streams.add(stream)
        stream = pointer(stream + _NEXT_STREAM)
    return streams


def _new_cycle_hook(before: dict[int, int]) -> int:
    """The last cell of GHDL's list of them: a procedure, and no next cell."""
    code, after = memory.program_ranges("x"), memory.global_words()
    cells = {word for address, word in after.items() if word != before[address]}
    (hook,) = (
        memory.peek(cell)
        for cell in cells
        if any(memory.peek(cell) in each for each in code) and not memory.peek(cell + WORD)
    )
    return hook
