import asyncio

import psutil
import pytest

from hdl_gateway.core.errors import SetupError
from hdl_gateway.ghdl.installation import find_ghdl
from hdl_gateway.toolchain import process

pytestmark = pytest.mark.anyio


async def test_a_child_gets_neither_the_token_nor_our_input(monkeypatch):
    monkeypatch.setenv("HDL_GATEWAY_TOKEN", "secret")
    result = await process.run(["sh", "-c", "cat; echo [$HDL_GATEWAY_TOKEN]; exit 3"], timeout_s=20)
    assert result == process.Completed(3, "[]\n")


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_a_timeout_or_cancellation_ends_grandchildren_in_other_groups(tmp_path, is_cancelled):
    command = ["sh", "-c", "setsid sleep 300 & echo $! > pid.new; mv pid.new pid; wait"]
    task = asyncio.ensure_future(
        process.run(command, cwd=tmp_path, timeout_s=60 if is_cancelled else 2)
    )
    while not (tmp_path / "pid").exists():
        await asyncio.sleep(0.01)
    grandchild = psutil.Process(int((tmp_path / "pid").read_text()))
    if is_cancelled:
        task.cancel()
    with pytest.raises(asyncio.CancelledError if is_cancelled else process.ProcessTimeoutError):
        await task
    assert not psutil.wait_procs([grandchild], timeout=10)[1]


@pytest.mark.parametrize(
    ("banner", "cause"), [(None, "not found"), ("GHDL 2.0.0 (Debian)", "2.0.0"), ("hi", "'hi")]
)
def test_a_missing_or_old_ghdl_points_to_the_image(tmp_path, monkeypatch, banner, cause):
    if banner:
        (tmp_path / "ghdl").write_text(f"#!/bin/sh\necho '{banner}'")
        (tmp_path / "ghdl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match=f"{cause}.*serve --docker"):
        find_ghdl("Synthesis")
