"""Bugs to plant in three designs, and what an explanation of each must say."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.regression.projects import EXAMPLE, globbing

DESIGNS = Path(__file__).with_name("designs")


@dataclass(frozen=True)
class Bug:
    test: str
    file: str
    old: str
    new: str
    kind: str
    # The file and the text of the line that fails.
    place: tuple[str, str]
    time: str
    # Where the bug first shows.
    signal: str


def set_up(box, bug):
    if "divider" in bug.test:
        shutil.copytree(EXAMPLE, box.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    else:
        shutil.copytree(DESIGNS, box.root / "hdl")
        box.write({"run.py": globbing()})


def plant(box, bug):
    box.edit(bug.file, bug.old, bug.new)


DIVIDER, DIVIDER_BENCH = "src/divider.vhd", "test/tb_divider.vhd"
FIFO, FIFO_BENCH, STREAM = "hdl/fifo.vhd", "hdl/tb_fifo.vhd", "lib.tb_fifo.stream"
MAC, SUMS = "hdl/mac.vhd", "lib.tb_mac.sums"
MAC_CHECK = ("hdl/tb_mac.vhd", "check_equal")
LANE = "tb_mac.dut.lanes(0).unit"

# fmt: off
BUGS = {
    "wrong sign": Bug(
        "math.tb_divider.test_signed", "src/divider_pkg.vhd", ":= false", ":= true",
        "check", (DIVIDER_BENCH, " rem signed(b)"), "1095 ns", "tb_divider.dut.negate_remainder",
    ),
    "off by one": Bug(
        "math.tb_divider.test_unsigned", DIVIDER, "bits_left <= width;", "bits_left <= width - 1;",
        "check", (DIVIDER_BENCH, "/ unsigned(b)"), "345 ns", "tb_divider.dut.bits_left",
    ),
    "bad state transition": Bug(
        "math.tb_divider.test_unsigned", DIVIDER, "state <= correct;", "state <= apply_signs;",
        "check", (DIVIDER_BENCH, " rem unsigned(b)"), "345 ns", "tb_divider.dut.state",
    ),
    "stuck handshake": Bug(
        "math.tb_divider.test_unsigned", DIVIDER, "if result_ready then", "if false then",
        "watchdog", (DIVIDER_BENCH, "test_runner_watchdog"), "1000000 ns", "tb_divider.dut.state",
    ),
    "ignored reset": Bug(
        "math.tb_divider.test_reset_during_division", DIVIDER, "if reset then", "if false then",
        "check", (DIVIDER_BENCH, "after reset"), "345 ns", "tb_divider.dut.state",
    ),
    "missed exit": Bug(
        "math.tb_divider.test_unsigned", DIVIDER, "if bits_left = 1", "if bits_left = 0",
        "assertion", (DIVIDER, "ran past"), "335 ns", "tb_divider.dut.state",
    ),
    "bound failure": Bug(
        STREAM, FIFO, "(head + 1) mod 4", "head + 1",
        "bound", (FIFO, "head <= "), "35 ns", "tb_fifo.dut.head",
    ),
    "late flag": Bug(
        STREAM, FIFO, "level = 4 else", "level = 5 else",
        "assertion", (FIFO, "overfilled"), "45 ns", "tb_fifo.dut.full",
    ),
    "early wrap": Bug(
        STREAM, FIFO, "(tail + 1) mod 4", "(tail + 1) mod 3",
        "check", (FIFO_BENCH, "check_equal"), "135 ns", "tb_fifo.dut.tail",
    ),
    "swapped ports": Bug(
        STREAM, FIFO, "is_writing, head, tail", "is_writing, tail, head",
        "check", (FIFO_BENCH, "check_equal"), "105 ns", "tb_fifo.dut.storage.words(0)",
    ),
    "combinational loop": Bug(
        STREAM, FIFO, "pop and not empty", "pop and not is_reading",
        "delta_loop", (FIFO_BENCH, 'run("stream")'), "100 ns", "tb_fifo.dut.is_reading",
    ),
    "missing reset": Bug(
        SUMS, MAC, "v.total := (others => '0');", "null;",
        "check", MAC_CHECK, "55 ns", f"{LANE}.r.total",
    ),
    "unknown propagation": Bug(
        SUMS, MAC, "v.scaled := (others => '0')", "v.scaled := (others => 'X')",
        "check", MAC_CHECK, "205 ns", f"{LANE}.rin.scaled",
    ),
    "truncation": Bug(
        SUMS, MAC, "shift_left(resize(sample, 16), 2)", "resize(shift_left(sample, 2), 16)",
        "check", MAC_CHECK, "155 ns", f"{LANE}.r.scaled",
    ),
    "wrong pipeline stage": Bug(
        SUMS, MAC, "if r.valids(2)", "if r.valids(1)",
        "check", MAC_CHECK, "55 ns", f"{LANE}.r.total",
    ),
}
# fmt: on
