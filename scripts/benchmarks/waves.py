"""Searching waveform dumps through MCP, beside wave-mcp and wavekit-mcp."""

import argparse
import asyncio
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import numpy as np
from benchmarks._waves_peers import (
    COUNT_WANTED,
    DATA_BELOW,
    Gateway,
    Server,
    WavekitMcp,
    WaveMcp,
    install,
    serve,
)
from benchmarks.harness import Row, side_by_side

CYCLES_PER_MEGABYTE = 13_000
GATEWAY = [sys.executable, "-P", "-m", "hdl_gateway", "serve"]
PEERS = {"wave-mcp": (WaveMcp, "1.1.1"), "wavekit-mcp": (WavekitMcp, "0.5.0")}
# Every server idles this long after the handshake, as it does while an agent reads its task.
PAUSE_S = 1.0

Figures = dict[str, float]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in PEERS:
        parser.add_argument(f"--{name}", type=shlex.split, help="its command; default: install it")
    parser.add_argument("--formats", nargs="+", choices=["vcd", "fst"], default=["vcd"])
    parser.add_argument("--megabytes", type=int, default=200, help="the large dump, as a VCD")


async def measure(arguments: argparse.Namespace) -> list[Row]:
    if "vcd" in arguments.formats and not shutil.which("vcd2fst"):
        sys.exit("wave-mcp needs vcd2fst to open a VCD. Install gtkwave, or give --formats fst.")
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        commands = {
            peer: vars(arguments)[peer.replace("-", "_")] or install(f"{peer}=={version}", folder)
            for peer, (_, version) in PEERS.items()
        }
        design = Path(__file__).with_name("_waves_tb.vhd")
        subprocess.run(["ghdl", "-a", "--std=08", design], cwd=folder, check=True)
        for form in arguments.formats:
            rows += await _small(_Dump(folder, form, 1), commands)
            sizes = (arguments.megabytes // 10, arguments.megabytes)
            rows += await _large(*(_Dump(folder, form, size) for size in sizes), commands)
    return rows


class _Dump:
    def __init__(self, folder: Path, form: str, megabytes: int) -> None:
        self.cycles = megabytes * CYCLES_PER_MEGABYTE
        self.label = f"{megabytes} MB VCD" if form == "vcd" else f"FST of the {megabytes} MB VCD"
        self._path = folder / f"{megabytes}.{form}"
        run = ["ghdl", "-r", "--std=08", "tb", f"-gcycles={self.cycles}", f"--{form}={self._path}"]
        subprocess.run(run, cwd=folder, check=True)
        noise = [0]
        for _ in range(65535):
            noise.append((noise[-1] * 75 + 74) % 65537)
        data = np.resize(noise, self.cycles + 1)
        holds = (data % 3 == 0) & (data < DATA_BELOW)
        holds[0] = False
        self.two_signal_matches = int((holds[1:] & ~holds[:-1]).sum())
        self.one_signal_matches = len(range(COUNT_WANTED, self.cycles + 1, 65536))

    def unseen(self) -> Path:
        """The dump in a new folder, where no server has left a cache."""
        link = Path(tempfile.mkdtemp(dir=self._path.parent), self._path.name)
        link.hardlink_to(self._path)
        return link


async def _timed(server: Server, search: Callable[[], Awaitable[int]], expected: int) -> float:
    start = time.perf_counter()
    found = await search()
    elapsed = time.perf_counter() - start
    if found != expected:
        message = f"{type(server).__name__} reports {found} matches of {expected}"
        if isinstance(server, Gateway):
            sys.exit(message)
        print(message, file=sys.stderr)
    return elapsed


async def _session(
    kind: type[Server], command: list[str], dump: _Dump, path: Path, *, is_full: bool = False
) -> Figures:
    async with serve(kind, command, path) as server:
        await asyncio.sleep(PAUSE_S)
        figures = {"first": await _timed(server, server.one_signal, dump.one_signal_matches)}
        if is_full:
            figures["two"] = await _timed(server, server.two_signals, dump.two_signal_matches)
            figures["peak"] = server.peak_megabytes()
        if is_full and isinstance(server, Gateway):
            timings = await side_by_side(server.one_signal, server.trivial, repeats=50)
            figures["repeated"], figures["trivial"] = timings
            edges = "rising_edge(tb.clk) and unsigned(tb.count) >= 0"
            figures["edges"] = await server.find(edges)
            if figures["edges"] != dump.cycles:
                sys.exit(f"Gateway reports {figures['edges']} edges of {dump.cycles}")
        return figures


def _fastest(peers: dict[str, Figures], figure: str) -> tuple[float, str]:
    return min((figures[figure], name) for name, figures in peers.items())


async def _small(dump: _Dump, commands: dict[str, list[str]]) -> list[Row]:
    sides = {"ours": (Gateway, GATEWAY)} | {
        name: (PEERS[name][0], commands[name]) for name in PEERS
    }
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(3):
        for name, (kind, command) in sides.items():
            times[name].append((await _session(kind, command, dump, dump.unseen()))["first"])
    medians = {name: {"first": statistics.median(each)} for name, each in times.items()}
    ours = medians.pop("ours")["first"]
    return [Row(f"Cold search, {dump.label}", ours, *_fastest(medians, "first"), times_faster=1)]


async def _large(tenth: _Dump, dump: _Dump, commands: dict[str, list[str]]) -> list[Row]:
    async def cold_then_again(kind: type[Server], command: list[str]) -> Figures:
        path = dump.unseen()
        figures = await _session(kind, command, dump, path, is_full=True)
        return figures | {"again": (await _session(kind, command, dump, path))["first"]}

    smaller = await _session(Gateway, GATEWAY, tenth, tenth.unseen(), is_full=True)
    ours = await cold_then_again(Gateway, GATEWAY)
    peers = {name: await cold_then_again(PEERS[name][0], commands[name]) for name in PEERS}
    label, repeat_limit = dump.label, 2 * ours["trivial"] + 0.01
    return [
        Row(f"Cold search, {label}", ours["first"], *_fastest(peers, "first"), times_faster=5),
        Row(f"Two more signals, {label}", ours["two"], *_fastest(peers, "two"), times_faster=9),
        Row(
            f"Repeated search, {label}",
            ours["repeated"],
            repeat_limit,
            "2 trivial calls + 10 ms",
            at_most_times=1,
        ),
        Row(
            f"Search after a restart, {label}",
            ours["again"],
            *_fastest(peers, "again"),
            times_faster=20,
        ),
        Row(
            f"Peak memory, {label}",
            ours["peak"],
            peers["wave-mcp"]["peak"],
            "wave-mcp",
            at_most_times=1,
            unit="MB",
        ),
        Row(
            f"Total of clock edges, {label}",
            ours["edges"],
            dump.cycles,
            "cycles simulated",
            at_most_times=1,
            unit="edges",
        ),
        Row(
            f"Growth of a cold search, {label}",
            ours["first"],
            smaller["first"],
            tenth.label,
            at_most_times=10,
        ),
        Row(
            f"Growth of memory, {label}",
            ours["peak"],
            smaller["peak"],
            tenth.label,
            at_most_times=10,
            unit="MB",
        ),
    ]
