import pytest

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway
from tests.synth.designs import Bench


@pytest.fixture
async def bench(tmp_path):
    async with Gateway(Workspace(tmp_path), ["synth", "wave"]) as gateway:
        yield Bench(gateway, tmp_path)
