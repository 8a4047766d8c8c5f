import pytest

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway


@pytest.fixture
async def ask(tmp_path):
    """Describes `tb` of all the folder's files, after writing `text` to one."""
    async with Gateway(Workspace(tmp_path), ["design"]) as gateway:

        async def describe(text=None, **arguments):
            if text is not None:
                (tmp_path / "tb.vhd").write_text(text)
            given = {"top": "tb", "files": ["*.vhd"]} | arguments
            return await gateway.call("design_describe", given)

        yield describe
