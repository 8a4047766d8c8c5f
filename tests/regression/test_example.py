"""The example, as a person and an MCP client meet it."""

import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest

from hdl_gateway.server.client import over_stdio
from tests.regression.projects import EXAMPLE

pytestmark = pytest.mark.anyio


def command(box, *arguments):
    words = [sys.executable, "-m", "hdl_gateway", "test", *arguments]
    return subprocess.run(words, cwd=box.root, capture_output=True, text=True)


async def test_the_example_passes_until_its_bug_is_planted(box):
    ignored = shutil.ignore_patterns(".*", "vunit_out")
    shutil.copytree(
        EXAMPLE, box.root, dirs_exist_ok=True, ignore=ignored, copy_function=shutil.copyfile
    )
    async with over_stdio(box.root, ["--toolsets", "vunit"]) as client:
        reply = await client.call("vunit_run_tests")
        assert (reply["verdict"], reply["passed"]) == ("passed", 10)
        box.edit("src/divider_pkg.vhd", ":= false", ":= true")
        reply = await client.call("vunit_run_tests", test_patterns=["*_signed"])
    assert (reply["passed"], reply["failed"]) == (0, 3)
    first = reply["failures"][0]
    assert (first["name"], first["time"]) == ("math.tb_divider.test_signed", "1095 ns")
    assert first["line"] == box.line_of("test/tb_divider.vhd", "rem signed(b)")


async def test_the_command_gives_a_status_a_summary_and_junit(box):
    box.simple(ok="null;", bad='wait for 2 ns; check(false, "a <b> & " & BEL & "c");')
    done = command(box, "--junit", "out/junit.xml")
    assert done.returncode == 1
    place = f"hdl/tb_a.vhd:{box.line_of('hdl/tb_a.vhd', 'check(false')} at 2 ns"
    assert f"FAIL lib.tb_a.bad\n  check: {place}\n" in done.stdout
    assert "FAILED: 1 passed, 1 failed" in done.stdout
    suite = ET.parse(box.root / "out/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    failure = suite.find("testcase[@classname='lib.tb_a'][@name='bad']/failure")
    assert failure.get("message") == "a <b> & \ufffdc"
    assert place in failure.text

    assert command(box, "*.ok", "--junit", "out/junit.xml").returncode == 0
    box.edit("hdl/tb_a.vhd", "null;", "typo;")
    done = command(box, "--junit", "out/junit.xml")
    assert done.returncode == 2
    assert 'error: no declaration for "typo"' in done.stderr
    assert ET.parse(box.root / "out/junit.xml").find("testsuite").get("errors") == "1"
