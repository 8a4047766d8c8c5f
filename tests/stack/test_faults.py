"""The emulator's container fails in the middle of a command, under one MCP client."""

import asyncio
import time

import pytest

from hdl_gateway.hdl.time import parse_time

pytestmark = pytest.mark.anyio

RECOVERY_S = 2
OUTAGE_S = 3
SIGNAL = "divider_tb.remainder"
# Keeps the emulator busy for 2 s, so that the fault comes while it is at work.
SLOW_RUN = "run 1 us; set t [clock milliseconds]; while {[clock milliseconds] - $t < 2000} {}"


async def through_outage(client, begin, end):
    """The replies to a change that is under way at the fault, and to a read made during it."""
    await client.call("vcc_load", do_file="run.do")
    change = asyncio.create_task(client.reply("vcc_eval", tcl=SLOW_RUN))
    while not parse_time((await client.call("vcc_get_time"))["result"]):
        await asyncio.sleep(0.02)
    assert not change.done()
    await asyncio.to_thread(begin)
    try:
        read = asyncio.create_task(client.reply("vcc_get_time"))
        await asyncio.sleep(OUTAGE_S)
        assert not read.done()
    finally:
        await asyncio.to_thread(end)
    returned = time.monotonic()
    replies = await asyncio.gather(change, read)
    recovery_s = time.monotonic() - returned
    print(f"Both calls had ended {recovery_s:.2f} s after the emulator's return.")
    assert recovery_s < RECOVERY_S
    return replies


async def test_paused(stack):
    emulator = stack.container("emulator")
    async with stack.client() as client:
        change, read = await through_outage(client, emulator.pause, emulator.unpause)
        assert (change["ok"], read["result"]) == (True, "1000 ns")
        assert (await client.call("vcc_examine", signal=SIGNAL))["result"] == "23"


async def test_cut_from_the_network(stack):
    emulator, network = stack.container("emulator"), stack.private_network
    async with stack.client() as client:
        change, read = await through_outage(
            client,
            lambda: network.disconnect(emulator),
            lambda: network.connect(emulator, aliases=["emulator"]),
        )
        assert change["ok"] or change["outcome"] == "unknown"
        assert read["result"] == "1000 ns"
        assert "restarted" not in change | read
        assert (await client.call("vcc_run", time="1 us"))["time"] == "2000 ns"


async def test_killed(stack):
    emulator = stack.container("emulator")

    def start_again():
        emulator.start()
        listening = "until </dev/tcp/127.0.0.1/5678; do sleep 0.02; done 2>/dev/null"
        assert emulator.exec_run(["timeout", "60", "bash", "-c", listening]).exit_code == 0

    async with stack.client() as client:
        change, read = await through_outage(client, emulator.kill, start_again)
        assert (change["ok"], change["outcome"]) == (False, "unknown")
        assert read["result"] == "0 ns"
        assert (change | read)["restarted"]
        events = (await client.call("vcc_recent_signals", limit=256))["events"]
        assert {"linkDropped", "linkReconnected"} <= {event["name"] for event in events}
        assert (await client.call("vcc_run", time="1 us"))["time"] == "1000 ns"
