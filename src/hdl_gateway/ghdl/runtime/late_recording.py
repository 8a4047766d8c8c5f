"""Starts one of GHDL's waveform writers after elaboration, on a hierarchy that it can take."""

import ctypes
import os
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_bool, c_char_p, c_int32, c_void_p
from pathlib import Path

from hdl_gateway.ghdl.runtime import layout, memory, stand_in, vpi
from hdl_gateway.ghdl.runtime.memory import WORD, pointer
from hdl_gateway.ghdl.runtime.model import RESOLUTION_BYTE, RESOLUTION_MARK
from hdl_gateway.ghdl.runtime.streams import failed_streams, open_streams

# By its option. A writer's entry points follow a pointer to this, in the record that it registers.
_DESCRIPTIONS = {
    "--wave": b"ghw: save waveforms in ghw file format",
    "--vcd": b"vcd: save waveforms in vcf file format",
    "--fst": b"fst: dump waveform in fst file format",
}

Procedure = ctypes.CFUNCTYPE(None)


class WaveformWriter:
    """GHDL holds pointers into it, so keep it alive."""

    def __init__(self, path: str, option: str = "--wave") -> None:
        take_option, _, initialise, start, finish = _entry_slots(_DESCRIPTIONS[option])
        self._path = Path(path).absolute()
        word = os.fsencode(f"{option}={path}")
        # Ada passes a string as its characters and its bounds.
        bounds = (c_int32 * 2)(1, len(word))
        streams = open_streams()
        ctypes.CFUNCTYPE(c_bool, c_char_p, c_void_p)(pointer(take_option))(word, bounds)
        with stand_in.in_place():
            Procedure(pointer(initialise))()
            self.streams = open_streams() - streams
            before = memory.global_words()
            Procedure(pointer(start))()
        # The procedure that writes the present time and what has changed.
        self.cycle = _new_cycle_hook(before)
        if option == "--wave":
            self._state_resolution()
        self._close_file = Procedure(pointer(finish))
        self._on_finish = Procedure(self._finish)
        memory.overwrite(finish, ctypes.c_uint64.from_buffer(self._on_finish).value)
        self.before_closing: Callable[[], None] = lambda: None
        self.after_closing: Callable[[], None] = lambda: None

    def discard_if_among(self, failed: set[int]) -> None:
        """A failed write, as on a full disk, leaves a hole after which every value is misread."""
        if failed & self.streams:
            self._path.unlink(missing_ok=True)

    def _state_resolution(self) -> None:
        """GHDL has written the head by now. If it could not, the file is soon discarded."""
        with suppress(OSError), self._path.open("rb+") as file:
            file.seek(RESOLUTION_BYTE)
            file.write(bytes([RESOLUTION_MARK + vpi.resolution()]))

    def _finish(self) -> None:
        self.before_closing()
        self.discard_if_among(failed_streams())
        self._close_file()
        self.after_closing()


def _entry_slots(description: bytes) -> list[int]:
    code = memory.program_ranges("x")
    for text in memory.places_of(description):
        for record in memory.places_of(bytes(ctypes.c_uint64(text))):
            slots = range(record, record + layout.HOOKS_BYTES, WORD)
            entries = [slot for slot in slots if any(pointer(slot) in each for each in code)]
            if len(entries) >= 5:
                return entries[:5]
    raise LookupError("GHDL's waveform writer")


def _new_cycle_hook(before: dict[int, int]) -> int:
    """The last cell of GHDL's list of them: a procedure, and no next cell."""
    code, after = memory.program_ranges("x"), memory.global_words()
    cells = {word for address, word in after.items() if word != before[address]}
    (hook,) = (
        memory.peek(cell)
        for cell in cells
        if any(memory.peek(cell) in each for each in code)
        and not memory.peek(cell + layout.NEXT_HOOK)
    )
    return hook
