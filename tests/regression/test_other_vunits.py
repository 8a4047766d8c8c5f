"""A VUnit whose internals have changed is not patched, but run as it is."""

import shutil
from pathlib import Path

import pytest
import vunit

from tests.regression.projects import counts, globbing

pytestmark = pytest.mark.anyio


@pytest.fixture
def changed_vunit(tmp_path, monkeypatch):
    def change(file, old, new):
        copy = tmp_path / "changed" / "vunit"
        shutil.copytree(vunit.__path__[0], copy, ignore=shutil.ignore_patterns("__pycache__"))
        text = Path(copy, file).read_text()
        assert old in text
        Path(copy, file).write_text(text.replace(old, new))
        monkeypatch.setenv("PYTHONPATH", str(copy.parent))

    return change


@pytest.mark.parametrize(
    ("file", "old", "new", "told"),
    [
        ("ui/__init__.py", "_test_filter", "_filter", "VUnit._test_filter is missing"),
        (
            "test/runner.py",
            "output_path, output_file_name",
            "output_file_name, output_path",
            "TestRunner._run_test_suite has other parameters",
        ),
    ],
)
async def test_the_status_names_what_has_changed(box, changed_vunit, file, old, new, told):
    changed_vunit(file, old, new)
    box.simple()
    status = await box.call("status")
    assert told in status["note"]
    assert (status["speed_ups"], status["tests"]) == (False, 1)


async def test_a_known_vunit_is_patched(box, each_vunit):
    box.simple()
    status = await box.call("status")
    assert status["speed_ups"]
    assert "note" not in status


async def test_a_plain_run_gives_vunits_verdicts(box, changed_vunit, monkeypatch):
    changed_vunit("test/runner.py", "_add_results", "_take_results")
    box.simple(**{"bad": 'assert false report "no" & bel;', "ok[1]": "null;", "ok1": "null;"})

    reply = await box.run()
    assert counts(reply) == ("failed", 2, 1, 0)
    (failure,) = reply["failures"]
    place = "assertion", "hdl/tb_a.vhd", box.line_of("hdl/tb_a.vhd", "assert false")
    assert (failure["kind"], failure["file"], failure["line"]) == place
    assert "error): no" in (await box.call("get_test_log", test_name="*.bad"))["log"]

    reply = await box.run("lib.tb_a.ok[1]", only="affected")
    assert (counts(reply), reply["stale"]) == (("passed", 1, 0, 0), None)

    raising = globbing(main="project.main(post_run=lambda results: 1 / 0)")
    box.write({"run.py": raising})
    assert (await box.call("get_report"))["verdict"] == "stale"
    assert (await box.reply("run_tests", test_patterns=["*.ok1"]))["code"] == "script"

    box.write({"run.py": globbing("project._args.elaborate = True")})
    assert "only elaborates" in await box.error("run_tests", test_patterns=["*.bad"])


async def test_a_plain_run_refuses_the_rest_by_name(box, changed_vunit):
    changed_vunit("test/runner.py", "_add_results", "_take_results")
    box.simple()
    for tool, arguments, named in [
        ("run_tests", {"seed": "1"}, "Giving a seed"),
        ("run_tests", {"test_timeout": 5}, "test_timeout"),
        ("run_tests", {"waveform_format": "vcd"}, "waveform_format"),
        ("get_test_waveform", {"test_name": "*"}, "Recording"),
        ("test_dependencies", {"test_name": "*"}, "Telling what one test needs"),
    ]:
        reply = await box.reply(tool, **arguments)
        assert (reply["code"], reply["error"][: len(named)]) == ("unsupported", named)


@pytest.mark.parametrize("condition", ["True", "ended.code"])
async def test_a_plain_run_refuses_a_second_main(box, changed_vunit, condition):
    changed_vunit("test/runner.py", "_add_results", "_take_results")
    box.simple(bad="assert false;")
    main = f"""
try:
    project.main()
except SystemExit as ended:
    if {condition}:
        project.main()"""
    box.write({"run.py": globbing(main=main)})
    assert "main() more than once" in await box.error("run_tests")
