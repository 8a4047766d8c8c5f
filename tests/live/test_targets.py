"""Emulators that the gateway starts itself."""

import asyncio

import psutil
import pytest

from hdl_gateway.live import targets
from hdl_gateway.live.link import hosts
from hdl_gateway.server.client import over_stdio
from tests.live.design import write_design
from tests.live.hosts import stand_in, tools_in

pytestmark = pytest.mark.anyio


def processes_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]


async def test_starts_the_emulator_says_so_and_replaces_it_after_a_crash(tmp_path):
    async with tools_in(tmp_path) as tools:
        assert (await tools.status())["target"] == "emulator"
        assert (await tools.recent_signals())["events"] == []
        assert processes_in(tmp_path) == []
        reply = await tools.fails("examine", signal="tb.clk")
        assert "the GHDL emulator was started" in reply["notice"]
        assert "Load one with vcc_load" in reply["error"]
        assert "notice" not in await tools.run_status()
        assert not (tmp_path / ".visualizer").exists()
        (process,) = processes_in(tmp_path)
        process.kill()
        reply = await tools.run_status()
        assert (reply["result"], reply["restarted"]) == ("nodesign", True)
    assert processes_in(tmp_path) == []


async def test_the_emulator_can_be_named_beside_or_instead_of_a_host(tmp_path):
    async with stand_in() as host:
        settings = {"targets": f"Emulator,lab={host.endpoint}", "visualizer_bin": "never-launched"}
        async with tools_in(tmp_path, **settings) as tools:
            assert [each["name"] for each in (await tools.status())["targets"]] == [
                "emulator",
                "lab",
            ]
            assert (await tools.run_status())["result"] == "nodesign"
            assert host.commands == []


async def test_the_transcript_does_not_grow_without_end(tmp_path, monkeypatch):
    monkeypatch.setattr(hosts, "MAX_TRANSCRIPT_BYTES", 1000)
    async with tools_in(tmp_path) as tools:
        await tools.eval(tcl="echo [string repeat x 5000]")
        (log,) = (tmp_path / ".hdl-gateway/simulators").glob("*.log")
        async with asyncio.timeout(10):
            while "begins anew" not in log.read_text():
                await asyncio.sleep(0.1)
        await tools.eval(tcl="echo next")
    assert "# next" in log.read_text()
    assert log.stat().st_size < 1000


async def test_further_emulators_are_bounded_in_number_and_lifetime(tmp_path, monkeypatch):
    monkeypatch.setattr(targets, "MAX_PRIVATE", 1)
    monkeypatch.setattr(targets, "PRIVATE_IDLE_S", 3)
    async with tools_in(tmp_path) as tools:
        first = await tools.gateway.services.targets.start_private()
        second = await tools.gateway.services.targets.start_private()
        assert (await tools.run_status(target=second.name))["target"] == "debug2"
        assert "There is no target" in (await tools.fails("connect", target=first.name))["error"]
        assert len(processes_in(tmp_path)) == 1
        async with asyncio.timeout(30):
            while processes_in(tmp_path):
                await asyncio.sleep(0.2)
        assert "There is no target" in (await tools.fails("connect", target=second.name))["error"]


async def test_closing_the_client_during_an_endless_run_leaves_nothing(tmp_path):
    async with over_stdio(write_design(tmp_path), ["--toolsets", "vcc"]) as client:
        await client.call("vcc_load", do_file="run.do")
        assert (await client.reply("vcc_run", time="-all", wait_s=0.5))["state"] == "running"
        started = processes_in(tmp_path)
        assert len(started) >= 3
    async with asyncio.timeout(10):
        while processes_in(tmp_path):
            await asyncio.sleep(0.1)
