"""Each kind of failure, from a real simulation, names its cause, time and line."""

import subprocess
import xml.etree.ElementTree as ET

import pytest

from tests.regression.projects import ENDLESS, PYTHONS, bench, counts, globbing, script

pytestmark = pytest.mark.anyio

TB, DUT = "hdl/tb_a.vhd", "hdl/dut.vhd"
FILES = {
    "run.py": globbing(
        """
tb = lib.test_bench("tb_a")
tb.test("refused").set_post_check(lambda output: print("sum is off") or False)
def prepare():
    raise KeyError("no vectors")
tb.test("unprepared").set_pre_config(prepare)
"""
    ),
    DUT: """\
entity dut is
  port (addend : in integer);
end entity;

architecture a of dut is
  signal sum : integer := 0;
begin
  adder : process (addend)
  begin
    sum <= integer'high + addend;
  end process;
end architecture;
""",
    TB: bench(
        "tb_a",
        {
            "fine": "check_equal(1, 1);",
            "check": "wait for 3 ns; check_equal(2, 2);\ncheck_equal(\n  five, 6);",
            "counted": 'set_stop_level(failure); wait for 4 ns;\ncheck(false, "first");\n'
            'wait for 1 ns; check(false, "second");',
            "assertion": 'wait for 5 ns; assert false report "it broke" severity error;',
            "bound": "wait for 6 ns; small <= five;",
            "overflow": "wait for 7 ns; addend <= 1; wait for 1 ns;",
            "watchdog": "wait;",
            "delta": "wait for 8 ns; spin <= true; wait for 1 ns;",
            "finish": "wait for 9 ns; std.env.finish;",
            "refused": "null;",
            "unprepared": "null;",
            "own_check": "check_equal(red);\ncheck_equal(five, 7);",
        },
        declarations="""signal five : integer := 5;
  signal addend : integer := 0;
  signal small : natural range 0 to 3;
  signal spin, toggle : boolean;
  type colour_t is (red, green);
  procedure check_equal(colour : colour_t) is begin assert colour = red; end procedure;""",
        statements="""test_runner_watchdog(runner, 100 ns);
  toggle <= not toggle when spin;
  dut : entity work.dut port map (addend);""",
    ),
}
# Test: kind, part of the message, time, file, text on the line.
EXPECTED = {
    "check": ("check", "Got 5. Expected 6.", "3 ns", TB, "check_equal(\n"),
    "counted": ("check", "first", "4 ns", TB, '"first"'),
    "assertion": ("assertion", "it broke", "5 ns", TB, "it broke"),
    "bound": ("bound", "bound check failure", "6 ns", TB, "small <= five"),
    "overflow": ("bound", "overflow", "7 ns", DUT, "adder :"),
    "watchdog": ("watchdog", "timeout", "100 ns", TB, "test_runner_watchdog"),
    "delta": ("delta_loop", "no time passing", "8 ns", TB, 'run("delta")'),
    "finish": ("early_stop", "before test_runner_cleanup", "9 ns", TB, 'run("finish")'),
    "refused": ("post_check", "sum is off", None, TB, 'run("refused")'),
    "unprepared": ("pre_config", "no vectors", None, "run.py", "raise KeyError"),
    "own_check": ("check", "Got 5. Expected 7.", "0 ns", TB, "check_equal(five, 7)"),
}


async def test_every_kind_of_failure_explains_itself(box, each_vunit):
    box.write(FILES)
    reply = await box.run()

    assert counts(reply) == ("failed", 1, len(EXPECTED), 0)
    for failure in reply["failures"]:
        kind, message, time, file, text = EXPECTED[failure["name"].removeprefix("lib.tb_a.")]
        line = (
            box.line_of(file, "  five, 6") - 1 if text.endswith("\n") else box.line_of(file, text)
        )
        got = failure["kind"], failure["time"], failure["file"], failure["line"]
        assert got == (kind, time, file, line), failure
        assert message in failure["message"]
    assert (await box.call("get_report", only_failing=True))["failures"] == reply["failures"]


async def test_verdicts_equal_those_of_the_plain_script(box):
    box.write(FILES)
    await box.run()
    subprocess.run(
        [PYTHONS["vunit4"], "run.py", "-x", "plain.xml"], cwd=box.root, capture_output=True
    )

    plain = {
        f"{case.get('classname')}.{case.get('name')}": "passed"
        if case.find("failure") is None
        else "failed"
        for case in ET.parse(box.root / "plain.xml").getroot()
    }
    report = await box.call("get_report")
    assert {test["name"]: test["status"] for test in report["tests"]} == plain
    assert not report["stale"]


async def test_preprocessed_sources_are_reported_as_the_users_own(box):
    setup = 'project.enable_location_preprocessing()\nlib.add_source_files("hdl/*.vhd")'
    tests = {"check": "check_equal(1, 2);", "assertion": "assert false severity failure;"}
    box.write({"run.py": script(setup), TB: bench("tb_a", tests)})

    failures = (await box.run())["failures"]
    assert [(each["file"], each["line"]) for each in failures] == [
        (TB, box.line_of(TB, "check_equal")),
        (TB, box.line_of(TB, "assert false")),
    ]
    box.edit(TB, "assert false", "assert nothing")
    diagnostic = (await box.reply("compile"))["diagnostics"][0]
    assert (diagnostic["file"], diagnostic["line"]) == (TB, box.line_of(TB, "assert nothing"))


async def test_files_as_users_save_them(box):
    text = bench("TB_A", {"bad": 'check_equal(1, 2, "value");'}, "-- Gr\xf6\xdfe: check(false);")
    name = "my hdl, ö/Tb_A.VHD"
    box.write({name: text.replace("\n", "\r\n").encode("latin-1")})
    box.write({"run.py": script(f"lib.add_source_file({name!r})")})

    (failure,) = (await box.run("LIB.TB_A.*", output_dir="out put, é"))["failures"]
    assert (failure["file"], failure["line"]) == (name, box.line_of(name, "check_equal"))


async def test_running_out_of_events_or_input_is_no_pass(box):
    tests = {"starved": "wait for 2 ns; wait;", "asks": "readline(input, typed); wait;"}
    text = bench("tb_a", tests, context="use std.textio.all;")
    box.write(
        {
            "run.py": globbing(),
            TB: text.replace("main : process", "main : process variable typed : line;"),
        }
    )

    starved, asks = (await box.run())["failures"]
    assert (starved["kind"], starved["time"]) == ("early_stop", "2 ns")
    assert asks["line"] == box.line_of(TB, 'run("asks")')


async def test_a_timeout_fails_only_its_own_test(box):
    box.simple(endless=ENDLESS, ok="null;")
    reply = await box.run(test_timeout=2, num_threads=2)
    assert counts(reply) == ("failed", 1, 1, 0)
    assert reply["failures"][0]["kind"] == "timeout"
    assert not box.simulators()


async def test_a_simulator_crash_fails_that_test_and_the_next_call_works(box, monkeypatch):
    box.simple(banner="null;", signal="null;", ok="null;")
    box.wrap_ghdl(
        monkeypatch,
        """case "$*" in
  *": banner"*) echo "******************** GHDL Bug occurred ***************************"
    echo "raised TYPES.INTERNAL_ERROR : trans.adb:1"; exit 2;;
  *": signal"*) kill -KILL $$;;
esac""",
    )
    reply = await box.run()
    assert counts(reply) == ("failed", 1, 2, 0)
    for failure in reply["failures"]:
        assert failure["kind"] == "crash"
        assert failure["message"].startswith("Simulator crashed")
    assert counts(await box.run("*.ok")) == ("passed", 1, 0, 0)


async def test_compile_and_elaboration_errors_have_their_place(box):
    box.simple(ok="missing <= 1;")
    reply = await box.reply("compile")
    assert not reply["ok"]
    assert reply["diagnostics"][0] == {
        "file": TB,
        "line": box.line_of(TB, "missing"),
        "column": 9,
        "severity": "error",
        "message": 'no declaration for "missing"',
    }

    box.write({TB: bench("tb_a", {"ok": "null;"}, generics="width : string;")})
    assert (await box.call("compile"))["diagnostics"] == []
    assert "Elaboration of lib.tb_a.ok failed" in await box.error("compile", elaborate=True)
    (failure,) = (await box.run())["failures"]
    assert (failure["kind"], failure["line"]) == ("elaboration", box.line_of(TB, "width"))

    box.simple(never_run="check(false);")
    assert (await box.call("compile", elaborate=True))["elaborated_tests"] == 1


async def test_a_process_is_found_in_a_design_that_the_tests_flags_shape(box):
    setup = 'lib.set_sim_option("ghdl.sim_flags", ["-gLANES=2", "-gSTEP=0"])\n'
    setup += 'lib.set_generic("step", 1)'
    lanes = """lane : for i in 1 to lanes * step generate
    dut : entity work.dut port map (addend);
  end generate;"""
    tests = {"overflow": "addend <= 1; wait for 1 ns;"}
    generics = "lanes : natural := 0; step : natural := 0;"
    text = bench("tb_a", tests, "signal addend : integer := 0;", lanes, generics)
    box.write({"run.py": globbing(setup), DUT: FILES[DUT], TB: text})
    (failure,) = (await box.run())["failures"]
    place = "process", DUT, box.line_of(DUT, "adder :")
    assert (failure["located"], failure["file"], failure["line"]) == place
