"""What `hdl-gateway test` and the replies say beside the verdicts."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.regression.projects import Sandbox, bench, counts, globbing

pytestmark = pytest.mark.anyio


def command(folder, *words):
    words = [sys.executable, "-m", "hdl_gateway", "test", *words]
    return subprocess.run(words, cwd=folder, text=True, capture_output=True)


async def test_a_stale_run_is_red_in_its_status_and_in_junit(box):
    edit = 'lambda: Path("hdl/late.vhd").write_text("-- new") > 0'
    box.simple()
    box.write({"run.py": globbing(f'lib.test_bench("tb_a").set_post_check({edit})')})
    done = command(box.root, "--junit", "out.xml")
    assert (done.returncode, "STALE" in done.stdout) == (1, True)
    assert "stale. Changed during the run: hdl/late.vhd" in (box.root / "out.xml").read_text()


async def test_vunits_warnings_reach_the_user_also_from_the_cache(box, each_vunit):
    box.simple()
    box.write({"run.py": globbing('lib.test_bench("tb_a").set_generic("Depht", 4)')})
    for tool in ("list_tests", "list_tests", "compile", "compile", "run_tests", "get_report"):
        assert sum("depht" in each.lower() for each in (await box.call(tool))["warnings"]) == 1
    done = command(box.root, "--only", "affected")
    assert (done.returncode, "depht" in done.stdout.lower()) == (0, True)


async def test_a_blank_around_a_tests_name_is_named_as_the_cause(box, each_vunit):
    box.simple(**{"end ": "null;", " start": "null;", "end": "null;", "in between": "null;"})
    reply = await box.run()
    assert counts(reply) == ("failed", 2, 2, 0)
    message = reply["failures"][0]["message"]
    assert ("strips the blanks" in message, "test_runner_cleanup" in message) == (True, False)
    assert "'lib.tb_a. start'" in reply["warnings"][0]


async def test_a_package_named_without_a_use_clause_is_compiled_first(box):
    box.write({"run.py": globbing(), "hdl/tb_a.vhd": bench("tb_a", {"t": "assert work.a.b;"})})
    box.write({"hdl/a.vhd": "package a is constant b : boolean := true; end;"})
    assert counts(await box.run()) == ("passed", 1, 0, 0)


def test_a_full_disk_is_named():
    talk = 'for n in 1 to 20000 loop print("forty characters, or not much less"); end loop;'
    # It fills before the run, while listing, while compiling and while the test runs.
    for room in (0, 20_000, 300_000, 1_200_000):
        with tempfile.TemporaryDirectory(dir="/small") as folder:
            Sandbox(Path(folder)).simple(talks=talk)
            disk = os.statvfs(folder)
            Path(folder, "ballast").write_bytes(bytes(disk.f_bavail * disk.f_frsize - room))
            done = command(folder, "--junit", "out.xml")
        said = done.stdout + done.stderr
        assert (done.returncode, "disk is full" in said) == (2, True), said
        assert "Traceback" not in said
