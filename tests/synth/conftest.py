import pytest

from hdl_gateway.gateway.app import Gateway
from hdl_gateway.workspace import Workspace
from tests.synth.designs import Bench


@pytest.fixture
async def bench(tmp_path):
    async with Gateway(Workspace(tmp_path), ["synth", "wave"]) as gateway:
        yield Bench(gateway, tmp_path)
