"""A rerun that nobody asked for leaves the user's files as the real run left them."""

import json
import shutil
import subprocess

import pytest

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.regression.project.settings import VUnitSettings
from hdl_gateway.regression.run.containment import guard
from hdl_gateway.server.app import Gateway
from tests.regression.projects import bench, counts, globbing, until

pytestmark = pytest.mark.anyio

# Each part of a run changes files in each way, and reads back what it wrote.
MEDDLING = """
import shutil, subprocess, threading, time
lock = threading.Lock()
def meddle(who):
    with lock:
        return change_files(who)
def change_files(who):
    token = str(time.time_ns())
    with open("../log", "a") as log:
        log.write(token)
    shutil.rmtree(who, ignore_errors=True)
    Path(who, "deep").mkdir(parents=True)
    Path(who, "deep", "draft").write_text(token)
    os.rename(f"{who}/deep/draft", f"{who}/{token}")
    subprocess.run(f"echo {token} > by_shell; rm -f victim", shell=True, check=True)
    return sorted(os.listdir(who)) == [token, "deep"] and token in Path("by_shell").read_text()
assert meddle("script")
lib.test_bench("tb_a").set_pre_config(lambda: meddle("before"))
lib.test_bench("tb_a").set_post_check(lambda: meddle("after"))"""
WRITING = """
  signal s : integer := 0;
  file trace : std.textio.text open append_mode is "trace.txt";"""
APPEND = 'std.textio.write(trace, "ran"); std.textio.flush(trace); s <= 1; wait for 5 ns;'


def snapshot(folder):
    """Of all but our own output."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
        if ".hdl-gateway" not in path.parts
    }


async def test_no_rerun_touches_what_script_hooks_and_testbench_write(box):
    box.gateway = Gateway(Workspace(box.root), ["vunit", "vcc"])
    tests = {"bad": f"{APPEND}\ncheck_equal(s, 2);", "good": APPEND}
    box.write({"run.py": globbing(MEDDLING), "hdl/tb_a.vhd": bench("tb_a", tests, WRITING)})
    async with box.gateway:
        reply = await box.run(num_threads=1)
        assert counts(reply) == ("failed", 1, 1, 0)
        assert reply["failures"][0]["line"] == box.line_of("hdl/tb_a.vhd", "check_equal")
        assert (box.root / "trace.txt").read_text() == "ranran"
        box.write({"victim": "mine", "by_shell": "edited since"})
        before = snapshot(box.root.parent)

        assert (await box.call("get_test_waveform", test_name="*.good"))["status"] == "passed"
        assert (await box.call("explain_failure", test_name="*.bad"))["repeated"]
        session = await box.call("debug_test", test_name="*.good", stop_at="1 us")
        assert session["test_verdict"] == "passed_before_post_check"
        assert await box.gateway.services.project.elaborate() == 2
    assert snapshot(box.root.parent) == before


async def test_the_rerun_after_a_crash_in_recording_writes_nothing_twice(box, monkeypatch):
    setup = 'lib.test_bench("tb_a").set_pre_config(lambda: open("count", "a").write("x") > 0)'
    box.simple()
    box.write({"run.py": globbing(setup)})
    box.wrap_ghdl(monkeypatch, 'case "$*" in *--vpi=*|*--wave=*) kill -SEGV $$;; esac')
    assert counts(await box.run(waveform_format="ghw")) == ("passed", 1, 0, 0)
    assert (box.root / "count").read_text() == "x"


async def test_a_debug_session_reads_what_its_own_pre_config_wrote(box):
    box.gateway = Gateway(Workspace(box.root), ["vunit", "vcc"])
    setup = 'lib.test_bench("tb_a").set_pre_config(lambda: Path("given").write_text("a") > 0)'
    declarations = """type bytes is file of character; file f : bytes open read_mode is "given";
  impure function first return character is
    variable c : character;
  begin read(f, c); return c; end;"""
    tests = {"t": "wait for 1 ns; assert first = 'a';"}
    box.write({"run.py": globbing(setup), "hdl/tb_a.vhd": bench("tb_a", tests, declarations)})
    box.write({"given": "b"})
    async with box.gateway:
        session = await box.call("debug_test", test_name="*.t", stop_at="1 us")
    assert (session["test_verdict"], (box.root / "given").read_text()) == ("passed", "b")


async def test_a_rerun_that_cannot_be_contained_is_not_made(box):
    setup = """
def build():
    Path("model").write_text("#!/bin/sh\\n")
    os.chmod("model", 0o755)
    return os.system("./model") == 0
lib.test_bench("tb_a").set_pre_config(build)"""
    box.simple()
    box.write({"run.py": globbing(setup)})
    assert "writes the program" in await box.error("get_test_waveform", test_name="*.ok")
    assert not (box.root / "model").exists()
    await box.run()
    assert (await box.call("get_test_waveform", test_name="*.ok"))["status"] == "passed"


@pytest.mark.parametrize("unguarded", [False, True])
async def test_with_no_way_to_contain_a_rerun_it_takes_a_setting(box, monkeypatch, unguarded):
    monkeypatch.setenv("VUNIT_MCP_WATCH", "false")
    monkeypatch.setenv("VUNIT_MCP_UNGUARDED_RERUNS", str(unguarded))
    tests = {"bad": f"{APPEND}\ncheck_equal(s, 2);"}
    box.write({"run.py": globbing(), "hdl/tb_a.vhd": bench("tb_a", tests, WRITING)})
    await box.run()
    reply = await box.reply("get_test_waveform", test_name="*.bad")
    assert reply["ok"] == unguarded
    assert unguarded or "VUNIT_MCP_UNGUARDED_RERUNS" in reply["error"]
    assert (box.root / "trace.txt").read_text() == "ran" * (3 if unguarded else 1)


@pytest.mark.parametrize(
    "commands",
    [
        "echo more >> a; : > d/b; truncate -s 2 d/e/c; chmod 600 a; touch d/b new",
        "mv a d/b; mv d moved; mkdir d; echo again > d/b",
        "rm -r d; mkdir -p d/e/f; rmdir d; cp -r d copy; rm link",
        "echo through > link; ln -s d/e short; echo x > short/../y; ln a hard; echo z >> hard",
        "sed -i s/one/two/ a; cd d/e; echo up > ../../a; rm c; cat c; mkdir ../b; cd ../..",
        "tar cf all.tar d; rm -r d/e; tar xf all.tar; set -C; echo no > a",
    ],
)
def test_programs_see_an_overlay_as_they_would_see_the_files(tmp_path, commands):
    real, guarded = tmp_path / "real", tmp_path / "guarded"
    (real / "d/e").mkdir(parents=True)
    for name in ("a", "d/b", "d/e/c"):
        (real / name).write_text(f"one in {name}\n")
    (real / "link").symlink_to("d/b")
    shutil.copytree(real, guarded, symlinks=True)
    before = snapshot(guarded)
    words = guard(VUnitSettings(), tmp_path / "overlay", [])
    look = "find . -printf '%p %y %m %l\\n' | sort; grep -r '' . | sort"

    def output(folder, *prefix):
        # The second command goes on with the first one's overlay.
        runs = ([*prefix, "sh", "-c", f"exec 2>&1; {each}"] for each in (commands, look))
        return [subprocess.run(run, cwd=folder, stdout=subprocess.PIPE).stdout for run in runs]

    assert output(guarded, *words) == output(real)
    assert snapshot(guarded) == before != snapshot(real)


async def test_a_daemon_that_a_hook_leaves_behind_goes_on_working(box):
    command = "(while [ ! -e ../go ]; do sleep 0.05; done; cat run.py > ../copy) >/dev/null 2>&1 &"
    box.simple()
    hook = f"lambda: os.system({json.dumps(command)}) == 0"
    box.write({"run.py": globbing(f'lib.test_bench("tb_a").set_post_check({hook})')})
    assert (await box.run())["verdict"] == "passed"
    box.write({"../go": ""})
    copy = box.root / "../copy"
    await until(lambda: copy.exists() and copy.read_text() == (box.root / "run.py").read_text())


async def test_nothing_is_deleted_through_a_link_in_our_output(box):
    box.simple(kept="null;", dropped="null;")
    await box.run()
    (output,) = box.root.glob(".hdl-gateway/vunit/run/build/test_output")
    output.rename(box.root / "saved")
    output.symlink_to(box.root / "saved")
    before = snapshot(box.root / "saved")
    box.simple(kept="null;")
    assert "is a link" in await box.error("run_tests")
    assert (await box.run(clean=True))["verdict"] == "passed"
    assert snapshot(box.root / "saved") == before
