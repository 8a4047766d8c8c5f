"""The emulator beside plain GHDL, over a VCC socket."""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
from benchmarks.harness import Row, side_by_side

from hdl_gateway.live.link.discovery import CfgFile
from hdl_gateway.toolchain import process
from hdl_gateway.vcc.client import VccConnection

DESIGN = """
library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
entity tb is end;
architecture sim of tb is
  signal clk : std_logic := '0';
  signal count : unsigned(15 downto 0) := (others => '0');
  signal noise : std_logic_vector(31 downto 0) := x"00000001";
begin
  clk <= not clk after 5 ns;
  count <= count + 1 when rising_edge(clk);
  noise <= noise(30 downto 0) & (noise(31) xor noise(21) xor noise(1) xor noise(0))
    when rising_edge(clk);
end;
"""
LOAD = "vcom -quiet -2008 tb.vhd; vsim tb"
WINDOW = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run-ms", type=int, default=5, help="simulated length of the long run")
    parser.add_argument("--endless-s", type=float, default=20, help="wall time of the endless run")


@asynccontextmanager
async def _emulator(folder: Path) -> AsyncIterator[tuple[VccConnection, psutil.Process]]:
    folder.mkdir()
    (folder / "tb.vhd").write_text(DESIGN)
    command = [sys.executable, "-P", "-m", "hdl_gateway", "emulate", "-do", LOAD]
    emulator = await process.start(command, cwd=folder, stdout=asyncio.subprocess.PIPE)
    try:
        await emulator.stdout.readline()
        connection = await VccConnection.open(CfgFile(folder).read())
        yield connection, psutil.Process(emulator.pid)
        connection.close()
    finally:
        await process.stop(emulator)


async def _long_run(folder: Path, milliseconds: int) -> Row:
    async with _emulator(folder) as (connection, _):
        await process.run(["ghdl", "-a", "--std=08", "tb.vhd"], cwd=folder, timeout_s=60)
        plain = ["ghdl", "-r", "--std=08", "tb", f"--stop-time={milliseconds}ms", "--wave=p.ghw"]
        ours, other = await side_by_side(
            lambda: connection.ask(f"restart -f; run {milliseconds} ms"),
            lambda: process.run(plain, cwd=folder, timeout_s=600),
            repeats=5,
        )
    work = f"Load and run {milliseconds * 100_000:,} clock cycles, recorded"
    return Row(work, ours, other, "`ghdl -r --wave`", at_most_times=1.1)


async def _pairs(folder: Path, name: str, examine: str) -> list[Row]:
    """Two emulators take turns, one 19,000 pairs ahead, so that noise falls on both alike."""

    async def pair(connection: VccConnection) -> float:
        start = time.perf_counter()
        await connection.ask("run 10 ns")
        await connection.ask(examine)
        return time.perf_counter() - start

    folder.mkdir()
    async with _emulator(folder / "a") as (young, _), _emulator(folder / "b") as (old, _):
        for connection, count in ((young, 1000), (old, 20_000)):
            for _ in range(count - WINDOW // 2):
                await pair(connection)
        times = [(await pair(young), await pair(old)) for _ in range(WINDOW)]
    early, late = map(statistics.median, zip(*times, strict=True))
    work = f"`run` and `examine` of {name}, 20,000th pair"
    return [
        Row(work, late, early, "1,000th pair", at_most_times=1.3),
        Row(work, late, 0.001, "the limit", at_most_times=1),
    ]


async def _memory(folder: Path, seconds: float) -> Row:
    async with _emulator(folder) as (connection, emulator):

        async def megabytes_after(delay: float) -> float:
            await asyncio.sleep(delay)
            return sum(each.memory_info().rss for each in (emulator, *emulator.children())) / 2**20

        run = asyncio.ensure_future(connection.ask("run -all"))
        early, late = await megabytes_after(2), await megabytes_after(seconds - 2)
        await connection.ask("stop")
        await run
    work = f"Memory of emulator and GHDL after {seconds:g} s of `run -all`"
    return Row(work, late, early, "after 2 s", at_most_times=1.05, unit="MB")


async def measure(arguments: argparse.Namespace) -> list[Row]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        return [
            await _long_run(folder / "long", arguments.run_ms),
            *await _pairs(folder / "now", "the present", "examine -hex count"),
            *await _pairs(folder / "past", "1 ns ago", "examine -time [expr {$now - 1}] count"),
            await _memory(folder / "endless", arguments.endless_s),
        ]
