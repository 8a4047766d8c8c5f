"""Files that are cut, growing or rewritten, and readers that die."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import closing
from unittest.mock import patch

import numpy as np
import psutil
import pytest

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.replies import as_data
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway
from hdl_gateway.waves.formats.dumps.vcd import VcdFile
from hdl_gateway.waves.pool import files as files_module
from hdl_gateway.waves.pool import store as store_module
from hdl_gateway.waves.pool import worker
from hdl_gateway.waves.pool.files import OpenFiles
from hdl_gateway.waves.pool.identity import FileIdentity
from hdl_gateway.waves.pool.messages import Inquiry
from hdl_gateway.waves.pool.store import DiskCache
from hdl_gateway.waves.questions import ValuesAt
from tests.waves.recordings import OPTIONS, intervals, opened, record, values, vcd

pytestmark = pytest.mark.anyio


def steps(*numbers):
    body = "".join(f"#{10 * n}\nb{number:04b} !\n" for n, number in enumerate(numbers))
    return vcd(["wire 4 ! v"], body)


def settle():
    """Until the file system's clock has moved on, nothing about a file is cached."""
    time.sleep(0.05)


def readers(folder):
    children = (each for each in psutil.Process().children() if each.status() != "zombie")
    return [each for each in children if each.cmdline()[-2:] == [worker.__name__, str(folder)]]


@pytest.fixture
async def gateway(tmp_path):
    async with Gateway(Workspace(tmp_path), ["wave"]) as gateway:
        yield gateway
    assert not readers(tmp_path)


async def last_value(gateway, source="a.vcd"):
    return await gateway.call("wave_values", {"source": source, "signals": ["v"]})


async def test_a_vcd_cut_inside_its_last_time_step_is_labelled_partial(gateway, tmp_path):
    for missing, time_read in ((4, "10 ns"), (10, "10 ns"), (15, "0 ns")):
        (tmp_path / "a.vcd").write_text(steps(1, 2, 3)[:-missing])
        reply = await last_value(gateway)
        assert (reply["partial"], reply["time"]) == (True, time_read)
        assert "cut short" in reply["why_partial"]


@pytest.mark.parametrize("suffix", OPTIONS)
async def test_a_run_killed_while_writing(gateway, tmp_path, suffix):
    path = record("zoo", tmp_path / f"run{suffix}")
    path.unlink()
    command = ["ghdl", "-r", "--std=08", "zoo", "-gcycles=100000000", f"{OPTIONS[suffix]}={path}"]
    with subprocess.Popen(command, cwd=tmp_path) as ghdl:
        while not path.exists() or path.stat().st_size < (1 if suffix == ".fst" else 50_000):
            await asyncio.sleep(0.005)
        ghdl.kill()
    if suffix == ".vcd":
        # Should the last block happen to end with a whole line, nothing would show the cut.
        path.write_bytes(path.read_bytes().rpartition(b" ")[0])

    reply = await gateway.call("wave_values", {"source": path.name, "signals": ["level"]})

    if suffix == ".fst":
        assert "still going or was killed" in reply["error"]
    else:
        assert reply["partial"]
        edges = (int(reply["time"].removesuffix(" ns")) + 5) // 10
        assert reply["values"] == {"level": str(5 - edges)}


async def test_a_rewritten_file_gives_its_new_values(gateway, tmp_path):
    path = tmp_path / "a.vcd"
    for number in range(8):
        path.write_text(steps(0, number))
        # The same size, inode and modification time.
        os.utime(path, ns=(0, 0))
        if number % 4 < 2:
            settle()
        for _ in range(2):
            assert (await last_value(gateway))["values"] == {"v": f"0x{number}"}


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (steps(1, 2, 3), {"has_grown": True, "time": "10 ns", "values": {"v": "0x2"}}),
        (steps(4, 5, 6), {"has_grown": False, "time": "20 ns", "values": {"v": "0x6"}}),
        (steps(7), {"has_grown": False, "time": "0 ns", "values": {"v": "0x7"}}),
    ],
)
def test_a_file_that_changes_in_mid_question(tmp_path, later, expected):
    path = tmp_path / "a.vcd"
    path.write_text(steps(1, 2))
    settle()
    read = VcdFile.read

    def read_after_change(*arguments):
        if path.read_text() != later:
            path.write_text(later)
        return read(*arguments)

    inquiry = Inquiry(ValuesAt(("v",)), (path,))
    with (
        closing(OpenFiles(DiskCache(Workspace(tmp_path)))) as files,
        patch.object(VcdFile, "read", read_after_change),
    ):
        reply = as_data(worker._answer(inquiry, files, None))
    assert ("still being written" in reply["why_partial"]) == expected["has_grown"]
    assert (reply["time"], reply["values"]) == (expected["time"], expected["values"])


async def test_a_file_that_is_no_waveform_leaves_the_server_up(gateway, zoo, tmp_path):
    (tmp_path / "a.vcd").write_text(steps(1))
    (tmp_path / "bad.ghw").write_bytes((zoo / "zoo.ghw").read_bytes().replace(b"HIE", b"\xff" * 3))
    assert "bad.ghw cannot be read as GHW" in (await last_value(gateway, "bad.ghw"))["error"]
    assert (await last_value(gateway))["ok"]


async def test_an_error_keeps_its_code_on_the_way_from_the_reader(gateway, tmp_path):
    (tmp_path / "a.vcd").write_text(vcd(["wire 1 ! other"], "#0\n0!\n"))
    (tmp_path / "text.vcd").write_text("no waveform")
    for source, code in (("a.vcd", "not_found"), ("text.vcd", "bad_file"), ("b", "not_found")):
        assert (await last_value(gateway, source))["code"] == code


def test_the_gateway_itself_loads_no_numpy(tmp_path):
    (tmp_path / "a.vcd").write_text(steps(1, 2))
    script = """
import asyncio, pathlib, sys
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway
async def main():
    async with Gateway(Workspace(pathlib.Path()), ["wave"]) as gateway:
        for tool, given, is_ok in (
            ("find", {"condition": "rising_edge(v(1))"}, True),
            ("plot", {"signals": ["v"]}, True),
            ("measure", {"signal": "nothing"}, False),
        ):
            reply = await gateway.call("wave_" + tool, {"source": "a.vcd", **given})
            assert reply["ok"] == is_ok
    assert "numpy" not in sys.modules
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


async def test_a_reader_that_dies_is_reported_and_replaced(gateway, tmp_path):
    (tmp_path / "a.vcd").write_text(steps(1))
    await gateway.call("wave_signals", {"source": "a.vcd"})
    (reader,) = readers(tmp_path)
    reader.suspend()
    asked = asyncio.create_task(last_value(gateway))
    await asyncio.sleep(0.05)
    reader.kill()
    assert "The waveform reader died" in (await asked)["error"]
    assert (await asked)["code"] == "crash"
    assert (await last_value(gateway))["values"] == {"v": "0x1"}


async def test_a_stuck_question_blocks_no_other_and_can_be_cancelled(gateway, tmp_path):
    (tmp_path / "a.vcd").write_text(steps(1))
    await gateway.call("wave_signals", {"source": "a.vcd"})
    (reader,) = readers(tmp_path)
    reader.suspend()
    stuck = await gateway.call(
        "wave_find", {"source": "a.vcd", "condition": "v = 1", "wait_s": 0.05}
    )
    assert (await last_value(gateway))["values"] == {"v": "0x1"}
    assert (await gateway.call("job_cancel", {"job": stuck["job"]}))["state"] == "cancelled"
    assert not reader.is_running()


@patch.object(files_module, "_SLOW_READ_S", 0)
def test_the_disk_cache_serves_the_next_server_and_is_disposable(tmp_path):
    path, cache = tmp_path / "a.vcd", tmp_path / ".hdl-gateway" / "wave-cache"

    def search():
        with opened(path) as source:
            return intervals(source, "v = 2")

    path.write_text(steps(1, 2, 3))
    settle()
    assert search() == [(10, 20)]
    with patch.object(VcdFile, "read", side_effect=AssertionError):
        assert search() == [(10, 20)]
    entries = list(cache.iterdir())
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-1])
    assert search() == [(10, 20)]
    path.write_text(steps(2, 1, 3))
    settle()
    assert search() == [(0, 10)]
    assert len(list(cache.iterdir())) == len(entries)
    assert not any(entry.exists() for entry in entries)


@patch.multiple(files_module, _SLOW_READ_S=0, MAX_KEPT_BYTES=5000)
@patch.object(store_module, "MAX_BYTES", 4000)
def test_the_caches_are_bounded(zoo, tmp_path):
    settle()
    with closing(OpenFiles(DiskCache(Workspace(tmp_path)))) as files:
        source = files.open(zoo / "zoo.vcd")
        for bit in range(20):
            intervals(source, f"wide({bit})")
        assert 0 < len(files._kept) < 5
    assert 0 < sum(each.stat().st_size for each in tmp_path.rglob("*.npy")) < 4500


@pytest.mark.parametrize("suffix", OPTIONS)
def test_a_history_over_the_limit_is_refused_but_a_moment_of_it_is_read(tmp_path, suffix):
    path = record("zoo", tmp_path / f"a{suffix}", "-gcycles=2000")
    budget = files_module.Budget
    with (
        patch.object(files_module, "Budget", lambda *_: budget(20_000)),
        patch("hdl_gateway.waves.formats.dumps.vcd.PIECE_BYTES", 10_000),
        patch("hdl_gateway.waves.formats.dumps.fst_chains._RECORDS_PER_PASS", 100),
        opened(path) as source,
    ):
        with pytest.raises(GatewayError, match="Ask for fewer signals"):
            intervals(source, "wide = 0")
        assert values(source, "15 us", "wide", radix="unsigned") == [str(2**99 + 1500)]


def test_the_cache_makes_room_only_among_its_own_files(tmp_path):
    workspace, path = Workspace(tmp_path), tmp_path / "a.vcd"
    path.write_text(steps(1))
    cache, elsewhere = workspace.state_dir("wave-cache"), tmp_path / "elsewhere"
    elsewhere.mkdir()
    like_ours = "-".join(["a" * 20] * 3) + "-0.npy"
    kept = [cache / "results.npy", elsewhere / like_ours]
    for each in (*kept, cache / like_ours):
        each.write_bytes(bytes(500))
    (cache / "tmp_link").symlink_to(elsewhere)
    with (
        patch("hdl_gateway.waves.pool.store.MAX_BYTES", 100),
        closing(DiskCache(workspace)) as store,
    ):
        store.save(FileIdentity.of(path), "v", [np.arange(2)])
    assert all(each.exists() for each in kept)
    assert not (cache / like_ours).exists()
