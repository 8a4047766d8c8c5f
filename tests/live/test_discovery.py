import asyncio
import os
import socket
import sys
import time

import psutil
import pytest

from hdl_gateway.core.errors import GatewayError, SetupError
from hdl_gateway.live.link.discovery import CfgFile, parse_targets
from hdl_gateway.live.settings import VccSettings
from hdl_gateway.vcc.client import Endpoint
from tests.live.hosts import stand_in, tools_in

pytestmark = pytest.mark.anyio


def write_cfg(path, port):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{port}@127.0.0.1\n")


def program(folder, body):
    path = folder / "my visualizer"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize(
    ("content", "host"),
    [
        (b"5678@sim01", "sim01"),
        (b"\xef\xbb\xbf 5678 @ sim01 \r\nignored\r\n", "sim01"),
        (b"\r\n5678@sim01 pid 4\n", "sim01"),
        (b"5678@\r\nignored", "localhost"),
    ],
)
def test_reads_a_cfg_however_it_was_saved(tmp_path, content, host):
    (tmp_path / "cfg").write_bytes(content)
    assert CfgFile(tmp_path / "cfg").read() == Endpoint(host, 5678)


@pytest.mark.parametrize("content", ["", "sim01:5678", "0@a", "70000@a"])
def test_quotes_a_bad_cfg(tmp_path, content):
    (tmp_path / "cfg").write_text(content)
    with pytest.raises(GatewayError, match=f"should hold port@host, but holds '{content}'"):
        CfgFile(tmp_path / "cfg").read()


def test_the_newer_of_two_spellings_wins(tmp_path):
    write_cfg(tmp_path / ".visualizer/vccserver.cfg", 1)
    write_cfg(tmp_path / ".Visualizer/vccserver.cfg", 2)
    os.utime(tmp_path / ".visualizer/vccserver.cfg", (0, 0))
    assert CfgFile(tmp_path).read().port == 2


def test_parses_targets():
    assert parse_targets(" Lab = sim01:5678, v6=[::1]:1,sim02:2,") == {
        "lab": Endpoint("sim01", 5678),
        "v6": Endpoint("::1", 1),
        "sim02": Endpoint("sim02", 2),
    }


@pytest.mark.parametrize("text", ["lab", "lab=5678@sim01", "lab=a:0", "a=h:1,A=h:2"])
def test_refuses_bad_targets(text):
    with pytest.raises(SetupError, match="VCC_TARGETS"):
        parse_targets(text)


def test_names_a_bad_setting(monkeypatch):
    monkeypatch.setenv("VCC_CMD_TIMEOUT_S", "soon")
    with pytest.raises(SetupError, match="VCC_CMD_TIMEOUT_S"):
        VccSettings.load()


@pytest.mark.parametrize(
    ("cfg", "settings"),
    [
        (".visualizer/vccserver.cfg", {}),
        (".Visualizer/vccserver.cfg", {}),
        ("my sim/.visualizer/vccserver.cfg", {"work_dir": "my sim"}),
        ("é/port.txt", {"cfg_file": "é/port.txt", "work_dir": "elsewhere"}),
        ("d/vccserver.cfg", {"cfg_file": "d"}),
        ("d/.visualizer/vccserver.cfg", {"cfg_file": "d"}),
    ],
)
async def test_finds_the_host(tmp_path, cfg, settings):
    async with stand_in() as host, tools_in(tmp_path, client_name="Me too", **settings) as tools:
        write_cfg(tmp_path / cfg, host.endpoint.port)
        status = await tools.status()
        assert (status["cfg_path"], status["cfg_present"]) == (cfg, True)
        assert (status["connected"], status["port"]) == (False, host.endpoint.port)
        assert host.commands == []
        reply = await tools.connect()
        assert (reply["target"], reply["registered_as"]) == ("local", "Me too")
        assert host.commands[0] == "vccRegisterClient {Me too}"
        assert (await tools.status())["connected"]


async def test_a_stale_cfg_is_an_error_and_no_switch_to_the_emulator(tmp_path, closed_port):
    write_cfg(tmp_path / ".visualizer/vccserver.cfg", closed_port)
    async with tools_in(tmp_path) as tools:
        assert "vccserver.cfg is stale" in (await tools.fails("connect"))["error"]
        async with stand_in() as host:
            write_cfg(tmp_path / ".visualizer/vccserver.cfg", host.endpoint.port)
            assert (await tools.connect())["port"] == host.endpoint.port


async def test_a_configured_host_that_is_down_is_an_error(tmp_path, closed_port):
    async with tools_in(tmp_path, Endpoint("127.0.0.1", closed_port), cmd_timeout_s=0.3) as tools:
        reply = await tools.fails("eval", tcl="run 1 ns")
        assert f"nothing listens at 127.0.0.1:{closed_port}" in reply["error"]
        assert (reply["target"], reply["outcome"]) == ("lab", "not_sent")
    async with tools_in(tmp_path, work_dir="sim", cmd_timeout_s=0.3) as tools:
        assert "Start Visualizer" in (await tools.fails("connect"))["error"]


async def test_follows_a_host_to_its_new_port_and_says_that_it_restarted(tmp_path):
    cfg = tmp_path / ".visualizer/vccserver.cfg"
    async with stand_in("set now 70") as old, stand_in() as new, tools_in(tmp_path) as tools:
        write_cfg(cfg, old.endpoint.port)
        assert (await tools.get_time())["result"] == "70 ns"
        old.close()
        write_cfg(cfg, new.endpoint.port)
        reply = await tools.get_time()
        assert (reply["result"], reply["restarted"]) == ("0 ns", True)
        assert "restarted" not in await tools.get_time()


async def test_several_targets_at_once(tmp_path):
    async with (
        stand_in("set now 1") as one,
        stand_in("set now 2") as two,
        tools_in(tmp_path, targets=f"a={one.endpoint},b={two.endpoint}") as tools,
    ):
        assert await tools.get_time() == {"ok": True, "result": "1 ns", "target": "a"}
        assert await tools.get_time(target="B") == {"ok": True, "result": "2 ns", "target": "b"}
        assert "are: a, b." in (await tools.fails("get_time", target="emulator"))["error"]


@pytest.mark.parametrize("status", [0, 1])
async def test_a_licence_error_reaches_the_caller_at_once(tmp_path, status):
    script = f"echo '** License Error: no seat for msimviz' >&2; exit {status}"
    async with tools_in(tmp_path, visualizer_bin=program(tmp_path, script)) as tools:
        began = time.monotonic()
        assert "no seat for msimviz" in (await tools.fails("connect"))["error"]
        assert time.monotonic() - began < 10


async def test_a_launch_that_hangs_is_ended(tmp_path):
    path = program(tmp_path, "echo $$ > pid; echo Waiting for a seat; sleep 600")
    async with tools_in(tmp_path, visualizer_bin=path, launch_timeout_s=1) as tools:
        error = (await tools.fails("connect"))["error"]
        assert "within 1 s (VCC_LAUNCH_TIMEOUT_S)" in error
        assert "Waiting for a seat" in error
        assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


async def test_a_missing_program_names_its_setting(tmp_path):
    async with tools_in(tmp_path, visualizer_bin="no-such-visualizer") as tools:
        assert "VCC_VISUALIZER_BIN" in (await tools.fails("connect"))["error"]


async def test_launches_once_past_a_stale_cfg_and_leaves_the_session_open(tmp_path, closed_port):
    write_cfg(tmp_path / "sim/port.cfg", closed_port)
    script = (
        f'echo $$ >> pids; sleep 1.2; exec {sys.executable} -m hdl_gateway emulate --strict "$@"'
    )
    settings = {"work_dir": "sim", "cfg_file": "sim/port.cfg"}
    try:
        async with tools_in(
            tmp_path, visualizer_bin=program(tmp_path, script), **settings
        ) as tools:
            replies = await asyncio.gather(*(tools.run_status() for _ in range(4)))
        assert {reply["result"] for reply in replies} == {"nodesign"}
        assert sum("was launched" in reply.get("notice", "") for reply in replies) == 1
        async with tools_in(tmp_path, **settings) as tools:
            assert (await tools.run_status())["result"] == "nodesign"
    finally:
        pids = (tmp_path / "sim/pids").read_text().split()
        for pid in pids:
            psutil.Process(int(pid)).terminate()
    assert len(pids) == 1
