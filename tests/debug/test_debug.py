import pytest

from hdl_gateway.live.targets import MAX_PRIVATE
from hdl_gateway.server.client import over_stdio
from tests.debug.bugs import BUGS, plant, set_up
from tests.debug.walk import red_to_pass
from tests.regression.projects import bench, globbing, until

pytestmark = pytest.mark.anyio


async def live(box, tool, session, **arguments):
    reply = await box.gateway.call(f"vcc_{tool}", {"target": session["target"], **arguments})
    assert reply["ok"], reply
    return reply


async def test_a_force_takes_a_red_test_to_a_pass_over_stdio(box):
    set_up(box, BUGS["wrong sign"])
    plant(box, BUGS["wrong sign"])
    async with over_stdio(box.root) as client:
        await red_to_pass(client)
        assert box.simulators()
    await until(lambda: not box.simulators())


async def test_it_is_that_very_test(box, each_vunit):
    setup = """
def prepare(output_path):
    Path(output_path, "offset.txt").write_text("30")
    return True
generics = {"base": random.randrange(10**6)}
lib.test_bench("tb_a").add_config("c", generics=generics, pre_config=prepare)
"""
    test = """file_open(data, output_path(runner_cfg) & "offset.txt"); readline(data, text_line);
        total <= base + integer'value(text_line.all); wait for 10 ns; check_equal(total, -1);"""
    declarations = "signal total : integer := 0; file data : text;"
    text = bench("tb_a", {"t": test}, declarations, "", "base : integer;", "use std.textio.all;")
    text = text.replace("main : process", "main : process variable text_line : line;")
    box.write({"run.py": globbing(setup), "hdl/tb_a.vhd": text})
    (failure,) = (await box.run())["failures"]

    session = await box.call("debug_test", test_name="*.t")
    assert (session["time"], session["test_verdict"]) == ("9999 ps", "unfinished")
    total = (await live(box, "examine", session, signal="tb_a.total"))["result"]
    assert f"Got {total}." in failure["message"]
    await live(box, "force", session, signal="tb_a.total", value="-1")
    assert (await live(box, "run", session, time="-all"))["test_verdict"] == "passed"
    await live(box, "restart", session)
    again = await live(box, "run", session, time="-all")
    assert again["test_verdict"] == "failed"
    assert any(failure["message"] in message["message"] for message in again["messages"])


async def test_no_verdict_is_better_than_that_of_vunit(box):
    tests = {
        "asserted": 'wait for 5 ns; assert false report "no" severity error;',
        "counted": "disable_stop(error); check(false); wait for 5 ns;",
        "stopped": "wait for 5 ns; std.env.stop;",
        "checked_later": "wait for 5 ns;",
    }
    setup = 'lib.test_bench("tb_a").test("checked_later").set_post_check(lambda: False)'
    box.write({"run.py": globbing(setup), "hdl/tb_a.vhd": bench("tb_a", tests)})
    assert (await box.run())["failed"] == len(tests)
    verdicts = {}
    for name in tests:
        session = await box.call("debug_test", test_name=f"*{name}", stop_at="1 us")
        assert "ended before 1000 ns" in session["note"]
        verdicts[name] = session["test_verdict"]
    assert verdicts == dict.fromkeys(tests, "failed") | {
        "checked_later": "passed_before_post_check"
    }


async def test_sessions_are_bounded_and_leave_the_default_target_alone(box):
    box.simple(t="wait for 1 us;")
    assert "has no unit" in await box.error("debug_test", test_name="*.t", stop_at="5")
    default = (await box.gateway.call("vcc_status", {}))["target"]
    sessions = [await box.call("debug_test", test_name="*.t") for _ in range(MAX_PRIVATE + 1)]
    status = await box.gateway.call("vcc_status", {})
    names = {target["name"] for target in status["targets"]}
    assert [session["target"] in names for session in sessions] == [False] + [True] * MAX_PRIVATE
    assert (status["target"], len(box.simulators())) == (default, MAX_PRIVATE)
    assert (await live(box, "run", sessions[1], time="-all"))["test_verdict"] == "passed"
    assert (await live(box, "get_time", sessions[2]))["result"] == "0 ns"


async def test_tests_that_share_a_simulation_each_get_their_own_verdict(box):
    tests = {"green": "wait for 5 ns;", "red": "wait for 5 ns; check(false);"}
    text = bench("tb_a", tests, context="-- vunit: run_all_in_same_sim")
    text = text.replace("end if;\n      if run", "elsif run")
    box.write({"run.py": globbing(), "hdl/tb_a.vhd": text})
    await box.run()
    for name, verdict in (("green", "passed"), ("red", "failed")):
        session = await box.call("debug_test", test_name=f"*{name}")
        assert (await live(box, "run", session, time="-all"))["test_verdict"] == verdict
    assert (await box.call("explain_failure", test_name="*red"))["repeated"]
