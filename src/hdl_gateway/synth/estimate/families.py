"""For each device family, how Yosys maps to it and what its cells count as."""

import re
from dataclasses import dataclass
from functools import cache

COUNTS = ("luts", "flip_flops", "rams", "dsps")


@dataclass(frozen=True)
class CellRole:
    # One of COUNTS, if the cell adds to any, and by how much.
    count: str | None
    amount: int = 1
    # LUT levels from an input to an output. None for a cell at which a path ends.
    levels: int | None = None


_LUT = CellRole("luts", levels=1)
_FLIP_FLOP, _RAM, _DSP = CellRole("flip_flops"), CellRole("rams"), CellRole("dsps")
# Carry chains, wide multiplexers and I/O buffers.
_DEDICATED = CellRole(None, levels=0)
_ROLES = {
    r"\$lut|SB_LUT4|LUT[1-6]|INV": _LUT,
    "CCU2C": CellRole("luts", amount=2, levels=1),
    r"SRLC?(16|32)E": CellRole("luts"),
    r"\$_(S|AL)?DFF.*|SB_DFF.*|TRELLIS_FF|FD[RSCP]E(_1)?|FDCPE": _FLIP_FLOP,
    r"\$mem(_v2)?|SB_(RAM40_4K|SPRAM).*|P?DPW?16KD|TRELLIS_DPR16X4|U?RAM[B\d].*": _RAM,
    r"SB_MAC16|MULT18X18D|DSP48.*": _DSP,
    r"SB_CARRY|PFUMX|L6MUX21|CARRY[48]|MUXF[789]|MUXCY|XORCY|[IO]BUFT?|BUFG": _DEDICATED,
}
# The input on which a carry passes through a cell that is otherwise a LUT.
CARRY_INPUT = "CIN"


@cache
def role_of(cell_type: str) -> CellRole:
    matching = (role for pattern, role in _ROLES.items() if re.fullmatch(pattern, cell_type))
    return next(matching, CellRole(None))


def mapping_commands(family: str, top: str, *, flatten: bool, multiplies: bool) -> list[str]:
    """Yosys's own script for the family, less its last stage, which only renames and reports."""
    if family == "generic":
        # As `synth -lut 4`, but a RAM stays one cell instead of thousands of flip-flops.
        return [
            f"synth -top {top} -lut 4 {'-flatten' * flatten} -run :fine",
            *("opt -fast -full", "memory_map -rom-only", "opt -full", "techmap", "opt -fast"),
            *("abc -fast -lut 4", "opt -fast"),
        ]
    options = {
        "ice40": f"{'-noflatten' * (not flatten)} {'-dsp' * multiplies}",
        "ecp5": "-noflatten" * (not flatten),
        "xilinx": "-flatten" * flatten,
    }
    return [f"synth_{family} -top {top} {options[family]} -run :check"]
