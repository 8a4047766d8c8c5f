import json
import os
import re
import subprocess
from contextlib import contextmanager

import httpx2
import pytest

from hdl_gateway.server.client import over_http
from tests.server.test_stdio import GATEWAY

pytestmark = pytest.mark.anyio


@contextmanager
def serving(folder, port=0):
    environment = {
        **os.environ,
        "XDG_STATE_HOME": str(folder / "state"),
        "HDL_GATEWAY_ALLOWED_HOSTS": "gateway",
    }
    command = [*GATEWAY, "serve", "--http", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline().decode())[0]
            settings = [*GATEWAY, "client-config", "--http", "vscode"]
            printed = json.loads(subprocess.check_output(settings, env=environment))
            token = printed["servers"]["hdl-gateway"]["headers"]["Authorization"].split()[1]
            yield url, token
        finally:
            server.terminate()
        assert token not in server.stderr.read().decode()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("http")) as address:
        yield address


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "gateway:8765"}, 200),
        ({"Host": "evil.example"}, 421),
        ({"Origin": "http://localhost:3000"}, 200),
        ({"Origin": "http://evil.example"}, 403),
    ],
)
def test_who_gets_in(server, headers, status):
    url, token = server
    usual = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    response = httpx2.post(url, json=request, headers=usual | headers, trust_env=False)
    assert response.status_code == status


async def test_a_client_carries_on_after_a_restart_with_the_same_private_token(tmp_path):
    first = serving(tmp_path)
    url, token = first.__enter__()
    async with over_http(url, token) as client:
        assert (await client.call("vcc_status"))["ok"]
        first.__exit__(None, None, None)
        with serving(tmp_path, httpx2.URL(url).port):
            assert (await client.call("vcc_status"))["ok"]
    assert (tmp_path / "state/hdl-gateway/token").stat().st_mode & 0o077 == 0
