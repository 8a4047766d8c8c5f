import json
import shutil
import subprocess
import sys

import psutil
import pytest

from hdl_gateway.core.bundled import EXAMPLE
from hdl_gateway.server.client import over_stdio
from tests.emulator.harness import wait_for

pytestmark = pytest.mark.anyio

GATEWAY = [sys.executable, "-P", "-m", "hdl_gateway"]
ENDLESS = """entity other is end; architecture a of other is signal n : integer := 0; begin
n <= (n + 1) mod 100 after 1 ns; end;"""


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "example")


async def test_editing_the_source_changes_the_answers(example):
    async def when(client, *values):
        await client.call("vcc_load", do_file="run.do")
        await client.call("vcc_run", time="8 us")
        scans = [
            await client.call("vcc_scan_signal", signal="divider_tb.remainder", find_value=value)
            for value in values
        ]
        return [[interval["start"] for interval in scan["intervals"]] for scan in scans]

    async with over_stdio(example) as client:
        assert "emulator" in (await client.call("vcc_connect"))["notice"]
        assert await when(client, 23, 123) == [["725 ns", "4685 ns"], []]
        source = example / "src/divider.vhd"
        text = source.read_text()
        source.write_text(text.replace("'range)), negate_remainder)", "'range)), '0') + 100"))
        found = await when(client, 23, 123)
        assert (found[0], found[1][0]) == ([], "725 ns")


async def test_bad_input_is_a_clear_error_and_the_next_call_works(tmp_path):
    (tmp_path / "other.vhd").write_text(ENDLESS)
    (tmp_path / "good.do").write_text("vcom other.vhd\nvsim other")
    (tmp_path / "bad.vhd").write_text("entity bad is\nnonsense\nend;")
    (tmp_path / "bad.do").write_text("vcom bad.vhd")
    async with over_stdio(tmp_path) as client:
        await client.call("vcc_load", do_file="good.do")
        for tool, arguments, cause in [
            ("vcc_examine", {"signal": "other.nn"}, "other.n"),
            ("vcc_run", {"time": "soon"}, "not a time"),
            ("vcc_load", {"do_file": "bad.do"}, "bad.vhd:2"),
            ("vcc_load", {"do_file": "../good.do"}, "outside the workspace"),
            ("vunit_list_tests", {}, "run.py"),
            ("vcc_examine", {"signal": "other.n", "radixx": "binary"}, "Near names: radix"),
            ("vcc_examine", {}, "signal: Field required"),
            ("vcc_examin", {}, "Near names: vcc_examine"),
            ("job_wait", {"job": "nope"}, "No job"),
        ]:
            result = await client.mcp.call_tool(tool, arguments)
            assert result.is_error
            assert cause in result.structured_content["error"]
            assert json.loads(result.content[0].text) == result.structured_content
            assert (await client.call("vcc_examine", signal="other.n"))["result"] == "0"


async def test_toolsets_choose_the_tools_and_the_instructions(tmp_path):
    async with over_stdio(tmp_path, ["--toolsets", "wave"]) as client:
        tools = (await client.mcp.list_tools()).tools
        assert {tool.name.split("_")[0] for tool in tools} == {"wave", "job"}
        assert "vunit_run_tests" not in client.mcp.instructions


@pytest.mark.parametrize("leave", ["close", "terminate", "kill"])
def test_everything_ends_when_the_client_leaves_during_an_endless_run(tmp_path, leave):
    (tmp_path / "other.vhd").write_text(ENDLESS)
    pipe = subprocess.PIPE
    server = subprocess.Popen([*GATEWAY, "serve"], cwd=tmp_path, stdin=pipe, stdout=pipe, text=True)

    def send(method, number, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        print(
            json.dumps(message | ({"id": number} if number else {})), file=server.stdin, flush=True
        )

    client = {"name": "test", "version": "0"}
    send("initialize", 1, protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    server.stdout.readline()
    send("notifications/initialized", None)
    send("tools/call", 2, name="vcc_eval", arguments={"tcl": "vcom other.vhd; vsim other"})
    assert not json.loads(server.stdout.readline())["result"]["isError"]
    send("tools/call", 3, name="vcc_run", arguments={"time": "-all"})
    wait_for(lambda: any(each.stat().st_size > 99_000 for each in tmp_path.rglob("*.ghw")))
    family = psutil.Process(server.pid).children(recursive=True)
    assert any("ghdl" in each.name() for each in family)

    (server.stdin.close if leave == "close" else getattr(server, leave))()
    server.wait(10)
    assert not psutil.wait_procs(family, timeout=10)[1]


def test_call_prints_json_and_gives_a_status(example):
    def call(*words):
        result = subprocess.run([*GATEWAY, "call", *words], cwd=example, capture_output=True)
        return result.returncode, json.loads(result.stdout)

    status, reply = call("vunit_list_tests", "test_patterns=*zero*", "test_patterns=*by_zero*")
    assert status == 0
    assert reply["tests"]
    assert all("zero" in name for name in reply["tests"])
    assert call("vcc_eval", "tcl=expr {1 == 1}")[1]["result"] == "1"
    refusal = {"ok": False, "error": "Write 'oops' as NAME=VALUE.", "code": "bad_request"}
    assert call("vcc_eval", "oops") == (1, refusal)


def test_the_demo_finds_the_remainder(tmp_path, monkeypatch):
    monkeypatch.setenv("VCC_CFG_FILE", str(tmp_path / "a licensed session.cfg"))
    result = subprocess.run([*GATEWAY, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "0 failed" in result.stdout
    assert "from 725 ns to 1085 ns" in result.stdout
