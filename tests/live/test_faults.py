"""Seeded faults between many links and one real emulator."""

import asyncio
import random
import time
from collections import Counter

import psutil
import pytest

from hdl_gateway.hdl.time import NS
from hdl_gateway.live.link.connection import Link
from hdl_gateway.live.link.errors import LinkError
from hdl_gateway.live.link.hosts import FixedHost
from hdl_gateway.live.questa.replies import parse_simtime
from hdl_gateway.live.settings import VccSettings
from hdl_gateway.live.signals import examine
from hdl_gateway.live.simulator import Simulator
from hdl_gateway.vcc.client import VccConnection
from hdl_gateway.vcc.tcl import split_list
from tests.live.design import write_design
from tests.live.hosts import emulator
from tests.live.proxy import FAULTS, FaultyProxy

pytestmark = pytest.mark.anyio

LINKS = 6
CALLERS_PER_LINK = 3
FAULTS_PER_LINK = 200
TIMEOUT_S = 3


async def call_at_random(simulator, proxy, caller, outcomes):
    """A change logs its own name on the host and runs for 1 ns, so each can be accounted for."""
    chance, link = random.Random(caller), simulator.link
    while proxy.injected.total() < FAULTS_PER_LINK:
        name, edges = f"{caller}-{len(outcomes)}", chance.randrange(100)
        outcomes[name] = "read"
        began = time.monotonic()
        try:
            if edges % 3 == 0:
                tcl = f"lappend applied {name}; run 1 ns; list {name}"
                assert await link.change(tcl, TIMEOUT_S) == name
                outcomes[name] = "applied"
            elif edges % 3 == 1:
                assert await link.read(f"list {name}") == name
            else:
                reply = await examine(simulator, "tb.count", f"{10 * edges} ns", "decimal")
                assert reply.result == str(edges)
                continue
        except LinkError as error:
            outcomes[name] = error.fields.get("outcome", "failed read")
        # A change may spend one deadline on its reply and one on the time; the rest is slack.
        assert time.monotonic() - began < 4 * TIMEOUT_S


async def use_bad_link(host, seed, outcomes):
    proxy = FaultyProxy(host, seed, rate=0.03)
    async with proxy.listening() as endpoint:
        settings = VccSettings(cmd_timeout_s=TIMEOUT_S)
        link = Link("lab", FixedHost(endpoint), settings, patience_s=0.02)
        simulator = Simulator(link)
        try:
            async with asyncio.TaskGroup() as callers:
                for number in range(CALLERS_PER_LINK):
                    callers.create_task(
                        call_at_random(simulator, proxy, f"{seed}.{number}", outcomes)
                    )
            proxy.rate = 0
            assert await link.read("list well") == "well"
            assert not link.take_notices().restarted
        finally:
            await link.aclose()
        await asyncio.wait_for(proxy.all_closed(), 10)
    return proxy.injected


async def test_no_fault_repeats_a_change_crosses_a_reply_or_leaks(tmp_path):
    with emulator(write_design(tmp_path), "--strict", "-do", "run.do") as host:
        direct = await VccConnection.open(host)
        await direct.ask("set applied {}; run 1 us")
        tasks, descriptors = asyncio.all_tasks(), psutil.Process().num_fds()
        outcomes = {}
        counts = await asyncio.gather(*(use_bad_link(host, n, outcomes) for n in range(LINKS)))
        await asyncio.sleep(0.1)
        assert asyncio.all_tasks() <= tasks
        assert psutil.Process().num_fds() <= descriptors
        applied, simtime = split_list(await direct.ask("list $applied [simtime]"))
        direct.close()

    injected, applied = sum(counts, Counter()), split_list(applied)
    print(f"Faults: {dict(injected)}; calls: {dict(Counter(outcomes.values()))}")
    assert injected.total() > 1000
    assert all(injected[fault] > 200 for fault in FAULTS)
    assert len(applied) == len(set(applied))
    assert parse_simtime(simtime).time == (1000 + len(applied)) * NS
    assert {name for name, outcome in outcomes.items() if outcome == "applied"} <= set(applied)
    assert {outcomes[name] for name in applied} == {"applied", "unknown"}
