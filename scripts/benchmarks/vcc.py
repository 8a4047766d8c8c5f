"""The gateway's cost on top of the MCP SDK, and a search on a host that gives no times."""

import argparse
import asyncio
import shutil
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.harness import (
    BARE_SERVER,
    GATEWAY,
    REPOSITORY,
    Row,
    bare_sdk_over_stdio,
    serving,
    side_by_side,
)

from hdl_gateway.hdl.time import NS, parse_time
from hdl_gateway.server.client import GatewayClient, over_http, over_stdio

CALLERS = 32
SIGNAL = "divider_tb.remainder"
TOKEN = "benchmark"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repeats", type=int, default=1000)


async def measure(arguments: argparse.Namespace) -> list[Row]:
    rows = []
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        example, hidden = REPOSITORY / "vhdl_example", shutil.ignore_patterns(".*", "vunit_out")
        folder, twin = (shutil.copytree(example, scratch / name, ignore=hidden) for name in "ab")
        emulate = [*GATEWAY, "emulate", "-do", "do run.do; run 8 us"]
        plain = await enter(serving([*emulate, "-vccport"], folder))
        strict = await enter(serving([*emulate, "--strict", "-vccport"], twin))
        env = {"VCC_TARGETS": f"plain={plain},strict={strict}", "HDL_GATEWAY_TOKEN": TOKEN}

        stdio = await enter(over_stdio(folder, env=env))
        rows += await _overhead("stdio", stdio, await enter(bare_sdk_over_stdio()), arguments)
        rows += [await _search(stdio, target) for target in ("plain", "strict")]

        serve = ["env", *map("=".join, env.items()), *GATEWAY, "serve", "--http", "--port"]
        ours = await enter(serving(serve, folder))
        bare = await enter(serving([sys.executable, str(BARE_SERVER)], folder))
        http = await enter(over_http(f"http://{ours}/mcp", TOKEN))
        floor = await enter(over_http(f"http://{bare}/mcp", TOKEN))
        rows += await _overhead("HTTP", http, floor.mcp, arguments)
    return rows


async def _overhead(transport: str, ours: GatewayClient, bare, arguments) -> list[Row]:
    trivial = partial(bare.call_tool, "trivial", {})
    examine = partial(ours.call, "vcc_examine", signal=SIGNAL)
    times = [f"{250 * number} ns" for number in range(CALLERS)]
    expected = [(await examine(time=time))["result"] for time in times]
    if len(set(expected)) < 5:
        raise RuntimeError(f"Crossed replies would go unnoticed among {expected}.")

    async def crowd() -> None:
        replies = await asyncio.gather(*(examine(time=time) for time in times))
        if [reply["result"] for reply in replies] != expected:
            raise RuntimeError("Concurrent callers got wrong answers.")

    async def row(work: str, *sides: Callable[[], Awaitable[object]], repeats: int) -> Row:
        medians = await side_by_side(*sides, repeats=repeats)
        return Row(f"{work}, {transport}", *medians, "trivial tool, bare SDK", at_most_times=2)

    repeats = arguments.repeats
    return [
        await row("`vcc_examine`", examine, trivial, repeats=repeats),
        await row(
            "`vcc_examine` in the past", partial(examine, time="4 us"), trivial, repeats=repeats
        ),
        await row(
            f"{CALLERS} callers at once, answers checked",
            crowd,
            lambda: asyncio.gather(*(trivial() for _ in times)),
            repeats=max(repeats // CALLERS, 1),
        ),
    ]


async def _search(client: GatewayClient, target: str) -> Row:
    """Beside the least that a client without a search must do: sample, then halve to 1 ns."""
    call = partial(client.call, signal=SIGNAL, target=target)
    scan = partial(call, "vcc_scan_signal", find_value="23")
    intervals = (await scan())["intervals"]
    expected = [parse_time(each[side]) // NS for each in intervals for side in ("start", "end")]

    async def is_found(time_ns: int) -> bool:
        return (await call("vcc_examine", time=f"{time_ns} ns"))["result"] == "23"

    async def by_examining() -> None:
        samples = [(time, await is_found(time)) for time in range(0, 8001, 250)]
        edges = []
        for (low, before), (high, after) in pairwise(samples):
            while before != after and high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if await is_found(middle) == before else (low, middle)
            edges += [high] if before != after else []
        if edges != expected:
            raise RuntimeError(f"The scan gave {expected}, and examining gave {edges}.")

    medians = await side_by_side(scan, by_examining, repeats=15)
    return Row(f"When was it 23? ({target} emulator)", *medians, "examine calls", times_faster=2)
