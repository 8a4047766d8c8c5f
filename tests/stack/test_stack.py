import ipaddress
import os
import shutil
import urllib.error
import urllib.request
from socket import AF_INET

import psutil
import pytest

from tests.stack.stack import REPOSITORY, running_stack

pytestmark = pytest.mark.anyio

REMAINDER = "divider_tb.remainder"


def status_of(stack, **headers):
    request = urllib.request.Request(
        stack.url,
        b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}',
        {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        | headers,
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def test_http_needs_the_token_and_a_known_host(stack):
    token = {"Authorization": f"Bearer {stack.token}"}
    assert status_of(stack) == 401
    assert status_of(stack, Host="gateway:8765", **token) == 200
    assert status_of(stack, Host="evil.example", **token) == 421
    assert stack.token not in stack.compose("logs").stdout


def test_only_the_gateway_is_published_and_only_on_loopback(stack):
    (bindings,) = filter(None, stack.container("gateway").ports.values())
    assert {binding["HostIp"] for binding in bindings} == {"127.0.0.1"}
    assert not any(stack.container("emulator").ports.values())


def test_the_host_has_no_way_into_the_private_network(stack):
    network = stack.private_network
    subnet = ipaddress.ip_network(network.attrs["IPAM"]["Config"][0]["Subnet"])
    interfaces = psutil.net_if_addrs()
    assert f"br-{network.id[:12]}" in interfaces
    addresses = [a.address for each in interfaces.values() for a in each if a.family == AF_INET]
    assert not [each for each in addresses if ipaddress.ip_address(each) in subnet]


async def test_a_client_runs_the_suite_and_drives_the_divider(stack):
    async with stack.client() as client:
        suite = await client.call("vunit_run_tests")
        assert (suite["passed"] > 5, suite["failed"]) == (True, 0)

        await client.call("vcc_restart")
        ran = await client.call("vcc_run", time="8 us")
        assert (ran["time"], ran["target"]) == ("8000 ns", "emulator")
        scan = await client.call("vcc_scan_signal", signal=REMAINDER, find_value="23")
        assert scan["intervals"] == [
            {"start": "725 ns", "end": "1085 ns"},
            {"start": "4685 ns", "end": "5045 ns"},
        ]
        await client.call("vcc_force", signal=REMAINDER, value="-7")
        await client.call("vcc_run", time="1 us")
        assert (await client.call("vcc_examine", signal=REMAINDER))["result"] == "-7"


async def test_a_client_carries_on_after_the_gateway_restarts(stack):
    async with stack.client() as client:
        before = await client.call("vcc_get_time")
        stack.container("gateway").restart()
        stack.run("scripts/up", "--no-build")
        assert (await client.call("vcc_get_time"))["result"] == before["result"]


def test_the_vunit_service_gives_an_exit_status(stack):
    assert stack.compose("run", "--rm", "-T", "vunit", "*zero*").returncode == 0
    assert stack.compose("run", "--rm", "-T", "vunit", "*nope*", check=False).returncode == 2


async def test_a_private_project_of_another_user_keeps_its_owner(tmp_path):
    project = tmp_path / "mein Prøjekt"
    shutil.copytree(REPOSITORY / "vhdl_example", project)
    for path in (project, *project.rglob("*")):
        os.chown(path, 4321, 765)
    project.chmod(0o700)
    with running_stack(project) as stack:
        async with stack.client() as client:
            assert (await client.call("vunit_run_tests", test_patterns=["*zero*"]))["passed"]
            assert (await client.call("vcc_run", time="1 us"))["time"] == "1000 ns"
        for service in ("gateway", "emulator"):
            status = stack.compose("exec", "-T", service, "cat", "/proc/1/status").stdout
            assert "Uid:\t4321\t4321" in status
            for kind in ("CapPrm", "CapEff", "CapBnd"):
                assert f"{kind}:\t{'0' * 16}" in status
        assert (project / "work").is_dir()
        assert {(each.lstat().st_uid, each.lstat().st_gid) for each in project.rglob("*")} == {
            (4321, 765)
        }
