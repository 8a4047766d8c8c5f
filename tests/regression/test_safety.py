"""Timeouts, cancellation, calls that overlap, and files that are not ours."""

import asyncio
import json
import subprocess
import sys

import pytest

from tests.regression.projects import (
    ENDLESS,
    Sandbox,
    bench,
    counts,
    globbing,
    package,
    script,
    until,
)

pytestmark = pytest.mark.anyio


def has_finished(box, name):
    return name in box.gateway.services.project.store().results()


async def test_a_run_that_times_out_keeps_its_finished_results(box):
    box.simple(ok="null;", endless=ENDLESS, unreached="null;")
    await box.call("compile")
    reply = await box.run(timeout=3, num_threads=1)
    assert counts(reply) == ("failed", 1, 1, 1)
    assert reply["failures"][0]["kind"] == "timeout"
    assert reply["skipped_tests"] == ["lib.tb_a.unreached"]
    await until(lambda: not box.simulators())


async def test_a_cancelled_run_keeps_its_finished_results_and_is_not_green(box):
    box.simple(ok="null;", endless=ENDLESS)
    job = (await box.run(wait_s=0, num_threads=1))["job"]
    await until(lambda: has_finished(box, "lib.tb_a.ok") and box.simulators())
    assert (await box.call("job_wait", job=job, wait_s=0))["progress"]["done"] == 1
    assert counts(await box.call("get_report")) == ("incomplete", 1, 0, 1)

    await box.call("job_cancel", job=job)
    await until(lambda: not box.simulators())
    report = await box.call("get_report")
    assert counts(report) == ("incomplete", 1, 0, 1)
    assert "cancelled" in report["stopped"]


async def test_a_library_lost_to_a_cancelled_compilation_is_rebuilt(box, monkeypatch):
    uses_p = bench("tb_a", {"ok": "assert work.p.value = 1;"})
    box.write({"run.py": globbing(), "hdl/p.vhd": package("p", 1), "hdl/tb_a.vhd": uses_p})
    # Stops where GHDL has deleted a library's index, and not yet written the new one.
    trap, index = box.root / ".trap", f"{box.root}/.hdl-gateway/vunit/*/build/ghdl/*/lib/*.cf"
    box.wrap_ghdl(
        monkeypatch, f'if [ "$1" = -a -a -e {trap} ]; then rm {index} {trap}; sleep 99; fi'
    )
    await box.call("compile")
    trap.touch()
    box.edit("hdl/tb_a.vhd", "= 1", "> 0")
    job = (await box.run(wait_s=0))["job"]
    await until(lambda: not trap.exists())
    await box.call("job_cancel", job=job)
    assert counts(await box.run()) == ("passed", 1, 0, 0)


async def test_a_script_that_hangs_is_stopped(box, monkeypatch):
    monkeypatch.setenv("VUNIT_MCP_TIMEOUT", "0.3")
    box.write({"run.py": "import time; time.sleep(100)"})
    assert "VUNIT_MCP_TIMEOUT" in await box.error("list_tests")
    assert "No test had started" in await box.error("run_tests")


async def test_a_killed_command_leaves_no_simulator_and_no_lock(box):
    box.simple(endless=ENDLESS, ok="null;")
    command = [sys.executable, "-m", "hdl_gateway", "test", "*.endless"]
    with subprocess.Popen(command, cwd=box.root, stdout=subprocess.DEVNULL) as killed:
        await until(box.simulators)
        killed.kill()
    await until(lambda: not box.simulators())
    assert (await box.call("get_report"))["verdict"] == "incomplete"
    assert (await box.run("*.ok"))["verdict"] == "passed"


async def test_listing_during_a_run_does_not_disturb_it(box):
    setup = """
project.enable_location_preprocessing()
lib.add_source_files("hdl/*.vhd")
def wait_for_gate():
    Path("../waiting").touch()
    while not Path("../gate").exists():
        __import__("time").sleep(0.01)
    Path("../intact").write_text(str(Path(lib.get_source_files()[0].name).stat().st_ino == inode))
    return True
inode = Path(lib.get_source_files()[0].name).stat().st_ino
lib.test_bench("tb_a").set_pre_config(wait_for_gate)"""
    box.write({"run.py": script(setup), "hdl/tb_a.vhd": bench("tb_a", {"ok": "null;"})})
    run = asyncio.create_task(box.run())
    await until((box.root / "../waiting").exists)
    box.write({"hdl/tb_b.vhd": bench("tb_b", {"new": "null;"})})
    assert len(await box.names()) == 2
    box.write({"../gate": ""})

    reply = await run
    assert (box.root / "../intact").read_text() == "True"
    assert counts(reply) == ("stale", 1, 0, 0)
    assert reply["changed"] == ["hdl/tb_b.vhd"]


async def test_two_gateways_and_a_plain_run_at_once(box):
    box.simple(ok="null;", bad="assert false;")
    other = Sandbox(box.root)
    plain = await asyncio.create_subprocess_exec(
        sys.executable, "run.py", "*.ok", cwd=box.root, stdout=subprocess.DEVNULL
    )
    async with other.gateway:
        good, bad, listed, compiled = await asyncio.gather(
            box.run("*.ok"), other.run("*.bad", clean=True), other.names(), box.call("compile")
        )
    assert counts(good) == ("passed", 1, 0, 0)
    assert counts(bad) == ("failed", 0, 1, 0)
    assert len(listed) == 2
    assert compiled["diagnostics"] == []
    assert await plain.wait() == 0


async def test_clean_and_output_dir_touch_only_our_own_output(box):
    box.simple()
    box.write({"build/keep": "mine", "vunit_out/keep": "mine", "test_output/keep": "mine"})
    before = {path: path.read_bytes() for path in box.root.rglob("*") if path.is_file()}
    for folder in (".", ".", "vunit_out"):
        assert (await box.run(output_dir=folder, clean=True))["verdict"] == "passed"
    assert {path: path.read_bytes() for path in before} == before

    (box.root / "way_out").symlink_to(box.root.parent)
    for folder in ("..", "way_out"):
        assert "outside the workspace" in await box.error("run_tests", output_dir=folder)

    (ours,) = box.root.glob("hdl-gateway-*")
    box.write({f"hdl/{ours.name}/build/keep": "mine"})
    assert "left alone" in await box.error("run_tests", output_dir="hdl", clean=True)
    (box.root / ".hdl-gateway/vunit/run/build").symlink_to(box.root / "build")
    assert "link" in await box.error("run_tests", clean=True)
    assert (box.root / "build/keep").exists()


async def test_a_project_outside_the_workspace_keeps_its_output_at_home(box, monkeypatch):
    box.simple()
    (box.root / "run.py").rename(box.root / "simulate.py")
    (box.root.parent / "elsewhere").mkdir()
    monkeypatch.setenv("VUNIT_MCP_PROJECT_DIR", str(box.root))
    elsewhere = Sandbox(box.root.parent / "elsewhere")
    async with elsewhere.gateway:
        assert (await elsewhere.run())["verdict"] == "passed"
    assert list(elsewhere.root.iterdir()) == []


async def test_logs_are_bounded(box):
    box.simple(talks='for n in 1 to 300 loop print("line " & to_string(n)); end loop;')
    await box.run()
    reply = await box.call("get_test_log", test_name="lib.tb_a.talks")
    assert (reply["lines_shown"], reply["total_lines"]) == (100, 301)
    assert reply["log"].startswith("line 202\n")
    assert "Near names" in await box.error("get_test_log", test_name="lib.tb_a.talk")

    # A hole of a terabyte, which nothing could read in time.
    with (box.root / reply["path"]).open("r+b") as log:
        log.seek(2**40)
        log.write(b"\nthe end\n")
    reply = await box.call("get_test_log", test_name="lib.tb_a.talks", lines=10**9)
    assert reply["log"].endswith("the end")
    assert reply["total_lines"] is None
    assert len(json.dumps(reply)) < 24_576
    (box.root / reply["path"]).unlink()
