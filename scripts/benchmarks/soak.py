"""Many mixed calls with cancellations: what the server holds half-way, and at the end."""

import argparse
import asyncio
import random
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
from benchmarks.harness import Row

from hdl_gateway.core.bundled import EXAMPLE
from hdl_gateway.server.client import GatewayClient, over_stdio

SIGNAL = "divider_tb.remainder"
TEST = "math.tb_divider.test_signed"
RECORDING = f"test:{TEST}"
CALLS_PER_ROUND = 250


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--calls", type=int, default=20_000)


def _quick_call(draw: random.Random) -> tuple[str, dict]:
    time = f"{draw.randrange(1000)} ns"
    return draw.choice(
        [
            ("vcc_examine", {"signal": SIGNAL, "time": time}),
            ("vcc_examine", {"signal": f"no.such{draw.random()}"}),
            ("vcc_run", {"time": "1 ns"}),
            ("vcc_force", {"signal": "divider_tb.dut.negate_quotient", "value": "0"}),
            ("vcc_release", {"signal": "divider_tb.dut.negate_quotient"}),
            ("vcc_scan_signal", {"signal": SIGNAL, "find_value": str(draw.randrange(30))}),
            ("vcc_status", {}),
            ("vunit_list_tests", {}),
            ("vunit_get_report", {}),
            ("vunit_get_test_log", {"test_name": TEST}),
            ("wave_values", {"source": RECORDING, "signals": ["dut.state"], "time": time}),
            ("wave_find", {"source": "live", "condition": f"{SIGNAL} > {draw.randrange(99)}"}),
        ]
    )


async def _round(client: GatewayClient, draw: random.Random, folder: Path) -> None:
    """Ends with nothing running. Any call may fail cleanly, but not with a fault of ours."""
    with (folder / "src/divider.vhd").open("a") as source:
        source.write(f"-- {draw.random()}\n")
    slow = [
        ("vunit_run_tests", {}),
        ("synth_resources", {"top": "divider", "generics": {"width": draw.randrange(4, 64)}}),
        ("vcc_eval", {"tcl": "force divider_tb.clk 0 0, 1 5 -repeat 10"}),
        ("vcc_run", {"time": "-all"}),
    ]
    for tool, arguments in slow:
        patience = draw.uniform(0, 0.4)
        if tool != "vcc_eval" and draw.random() < 0.5:
            if job := (await client.reply(tool, **arguments, wait_s=patience)).get("job"):
                await client.reply("job_cancel", job=job)
        else:
            with suppress(TimeoutError):
                await asyncio.wait_for(client.reply(tool, **arguments), patience)
    await client.call("vcc_stop")
    await client.call("vcc_load", do_file="run.do")
    await client.call("vcc_run", time="1 us")
    await client.call("vunit_run_tests", test_patterns=[TEST])
    await client.call("vunit_explain_failure", test_name=TEST)
    await client.call("vunit_debug_test", test_name=TEST)
    # Enough of each that their bounded stores are full by half-way.
    for width in range(8, 14):
        await client.call("synth_check", top="divider", generics={"width": width})
    for _ in range(3):
        end = f"{draw.randrange(100, 1000)} ns"
        await client.call("wave_plot", source="live", signals=["dut.*"], to_time=end)
    for _ in range(CALLS_PER_ROUND - 19):
        tool, arguments = _quick_call(draw)
        reply = await client.reply(tool, **arguments)
        if not reply["ok"] and "no.such" not in arguments.get("signal", ""):
            raise RuntimeError(f"{tool}: {reply}")


def _holdings(folder: Path, temporary: Path) -> dict[tuple[str, str], float]:
    family = psutil.Process().children(recursive=True)
    return {
        ("Memory of all processes", "MB"): sum(each.memory_info().rss for each in family) / 2**20,
        ("Processes", ""): len(family),
        ("Open descriptors", ""): sum(each.num_fds() for each in family),
        ("Temporary files and folders", ""): len(list(temporary.rglob("*"))),
        ("Files in the workspace", ""): len(list(folder.rglob("*"))),
    }


async def measure(arguments: argparse.Namespace) -> list[Row]:
    draw, rounds = random.Random(1), arguments.calls // CALLS_PER_ROUND
    with tempfile.TemporaryDirectory() as scratch:
        folder, temporary = Path(scratch, "project"), Path(scratch, "tmp")
        shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns(".*", "vunit_out", "work"))
        package = folder / "src/divider_pkg.vhd"
        package.write_text(package.read_text().replace("boolean := false", "boolean := true"))
        temporary.mkdir()
        held = []
        async with over_stdio(folder, env={"TMPDIR": str(temporary)}) as client:
            for number in range(1, rounds + 1):
                await _round(client, draw, folder)
                if number in (rounds // 2, rounds):
                    await asyncio.sleep(2)
                    held.append(_holdings(folder, temporary))
        await asyncio.sleep(2)
        if left := [*psutil.Process().children(recursive=True), *temporary.iterdir()]:
            raise RuntimeError(f"The server left {left} behind.")
    return [
        Row(
            f"{what}, {arguments.calls:,} calls",
            end,
            held[0][what, unit],
            "half-way",
            None,
            1.05,
            unit,
        )
        for (what, unit), end in held[1].items()
    ]
