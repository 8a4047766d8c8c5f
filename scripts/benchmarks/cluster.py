"""A Dask cluster on loopback: beside a local run, and beside the ideal with sleeping stand-ins."""

import argparse
import asyncio
import os
import random
import statistics
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from pathlib import Path

from benchmarks._cluster_stand_ins import SleepingExecutor, duration_of
from benchmarks.harness import REPOSITORY, Row, seconds

from hdl_gateway.core.jobs import ignore_progress
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.regression.report.results import TestResult
from hdl_gateway.regression.run.request import RunRequest
from hdl_gateway.regression.service import Project
from hdl_gateway.toolchain import process

COMMAND = [sys.executable, "-P", "-m", "hdl_gateway"]
REAL_TESTS = 100
STAND_INS = 10_000
SLOTS = 32

_SCRIPT = """\
from vunit import VUnit, __version__

project = VUnit.from_argv(**({{"compile_builtins": False}} if __version__ < "5" else {{}}))
project.add_vhdl_builtins()
library = project.add_library("lib")
library.add_source_files("tb_counter.vhd")
for name, cycles in {configurations!r}.items():
    library.test_bench("tb_counter").add_config(name, generics={{"cycles": cycles}})
project.main()
"""

_TESTBENCH = """\
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
library vunit_lib;
context vunit_lib.vunit_context;

entity tb_counter is
  generic (runner_cfg : string; cycles : natural);
end entity;

architecture tb of tb_counter is
  signal count : unsigned(30 downto 0) := (others => '0');
begin
  main : process
  begin
    test_runner_setup(runner, runner_cfg);
    for cycle in 1 to cycles loop
      count <= count + 1;
      wait for 10 ns;
    end loop;
    check_equal(count, cycles);
    test_runner_cleanup(runner);
  end process;
end architecture;
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--only", choices=["real", "stand-ins"])
    add("--seconds", type=float, default=66, help="about how long the real suite runs locally")
    add("--mean", type=float, default=0.15, help="the mean seconds of a stand-in")
    add("--workers", type=int, default=8, choices=[1, 2, 4, 8, 16, 32], help="for the 32 slots")


async def measure(arguments: argparse.Namespace) -> list[Row]:
    rows = []
    for part, work in {"real": _real_suite, "stand-ins": _stand_ins}.items():
        if arguments.only in (None, part):
            with tempfile.TemporaryDirectory(prefix="hdl-gateway-bench-") as folder:
                rows.append(await work(Path(folder), arguments))
    return rows


async def _real_suite(root: Path, arguments: argparse.Namespace) -> Row:
    cores = sorted(os.sched_getaffinity(0))[:2]
    weights = _weights(REAL_TESTS)

    async def test(*words: str) -> None:
        pinned = ["taskset", "-c", ",".join(map(str, cores))]
        done = await process.run([*pinned, *COMMAND, "test", *words], timeout_s=900, cwd=root)
        assert f"PASSED: {REAL_TESTS} passed" in done.output, done.output

    # A short run finds the machine's speed, and the order of the tests for the local run.
    _write(root, {f"t{n}": round(weight * 100_000) for n, weight in enumerate(weights)})
    await test("-p", "2")
    results = Project(Workspace(root)).store().results()
    times = [results[f"lib.tb_counter.t{n}"].seconds for n in range(REAL_TESTS)]
    slope, start_s = statistics.linear_regression(weights, times)
    cycles = 100_000 * max(2 * arguments.seconds / REAL_TESTS - start_s, slope) / slope
    _write(root, {f"t{n}": round(weight * cycles) for n, weight in enumerate(weights)})

    local = await seconds(lambda: test("--clean", "-p", "2"))
    async with _cluster([["taskset", "-c", str(core)] for core in cores], threads=1) as address:
        ours = await seconds(lambda: test("--clean", "--cluster", address))
    work = f"{REAL_TESTS} GHDL tests from a cold compile, two one-core workers"
    return Row(work, ours, local, "local, two threads", at_most_times=1.2)


async def _stand_ins(root: Path, arguments: argparse.Namespace) -> Row:
    weights = _weights(STAND_INS)
    _write(root, {f"t{n}_{round(w * arguments.mean * 1000)}": 0 for n, w in enumerate(weights)})
    async with (
        aclosing(Project(Workspace(root))) as project,
        _cluster([[]] * arguments.workers, threads=SLOTS // arguments.workers) as address,
    ):
        paths, store = project.paths(), project.store()
        names = list((await project.model()).by_name)
        # As an earlier run would have left them, each up to a fifth off.
        error = random.Random(2).uniform
        store.keep_only(
            TestResult(name=name, status="passed", seconds=duration_of(name) * error(0.8, 1.2))
            for name in names
        )
        executor = SleepingExecutor(
            address, paths, store, paths.build_folder(), project.model, ignore_progress
        )

        async def run() -> None:
            report = await project.run(RunRequest(), executor=executor)
            assert len(report.having("passed")) == STAND_INS

        ours = await seconds(run)
    ideal = sum(map(duration_of, names)) / SLOTS
    work = f"{STAND_INS} sleeping stand-ins (no VUnit, no simulator) on {SLOTS} slots"
    return Row(work, ours, ideal, "ideal: all sleeps / slots", at_most_times=1 / 0.9)


def _weights(count: int) -> list[float]:
    """Many short tests and a few long ones, with a mean of 1."""
    draw = random.Random(1)
    weights = [draw.lognormvariate(0, 1) for _ in range(count)]
    mean = statistics.fmean(weights)
    return [weight / mean for weight in weights]


def _write(root: Path, configurations: dict[str, int]) -> None:
    (root / "run.py").write_text(_SCRIPT.format(configurations=configurations))
    (root / "tb_counter.vhd").write_text(_TESTBENCH)


@asynccontextmanager
async def _cluster(prefixes: list[list[str]], threads: int) -> AsyncIterator[str]:
    """One worker for each prefix of a command."""
    async with AsyncExitStack() as nodes:

        async def start(prefix: list[str], *words: str) -> str:
            node = await process.start(
                [*prefix, *COMMAND, "cluster", *words],
                env={"PYTHONPATH": str(REPOSITORY / "scripts"), "TMPDIR": scratch},
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
            )
            nodes.push_async_callback(process.stop, node)
            assert node.stdout
            return (await node.stdout.readline()).decode().split()[-1]

        scratch = nodes.enter_context(tempfile.TemporaryDirectory(prefix="hdl-gateway-bench-"))
        address = await start([], "scheduler", "--port", "0")
        await asyncio.gather(*(start(p, "worker", address, "-p", str(threads)) for p in prefixes))
        yield address
