"""What GHDL's own writer loses is in a test's recording, or is named as missing."""

import pytest

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway
from tests.regression.projects import bench, globbing

pytestmark = pytest.mark.anyio

PACKAGES = f"""
package sized is generic (n : positive); subtype word_t is bit_vector(1 to n); end package;
package sized_3 is new work.sized generic map (3);
package kinds is
  type op_t is ({", ".join(f"op{n}" for n in range(300))});
  subtype late_t is op_t range op100 to op299;
  type pair_t is record op : op_t; flag : bit; end record;
  type ops_t is array (natural range <>) of late_t;
  type by_op_t is array (op_t) of bit;
  type resistance is range 0 to 1e9 units ohm; kohm = 1000 ohm; end units;
  signal table : by_op_t;
end package;
"""
DECLARATIONS = """
  signal word : work.sized_3.word_t;
  signal op : op_t;
  signal pair : pair_t;
  signal ops : ops_t(0 to 1);
  signal load : resistance := 3 kohm;
  signal text : string(1 to 6) := " a  b ";
  signal braced : string(1 to 4) := "{ab}";
  signal sized : string(1 to 4) := "4'hF";
  signal blank : character := ' ';
  signal blanks : string(1 to 2) := "  ";
  type texts_t is array (0 to 1) of string(1 to 4);
  signal texts : texts_t := ("4'hF", " {} ");
"""
STATEMENTS = """
  op <= op70 after 1 ns, op299 after 2 ns;
  pair <= (op200, '1') after 2 ns;
  ops <= (op128, op257) after 2 ns;
"""
LOOP = "each : for choice in op1 to op2 generate signal inner : bit; begin end generate;"
TESTS = {
    "one": 'word <= "001"; wait for 5 ns;',
    "two": 'word <= "010"; wait for 5 ns;',
    "fails": "wait for 5 ns; check(op = op0);",
}
COARSE = bench(
    "coarse", {"all": "wait for 5 ns; n <= 1; wait for 2 ns; check(n = 0);"}, "signal n : natural;"
)
SETUP = 'lib.test_bench("coarse").set_sim_option("ghdl.elab_flags", ["--time-resolution=ps"])'


@pytest.fixture(scope="module")
async def ask(tmp_path_factory):
    root = tmp_path_factory.mktemp("recorded")
    files = {
        "run.py": globbing(SETUP),
        "hdl/packages.vhd": PACKAGES,
        "hdl/tb.vhd": bench(
            "tb", TESTS, DECLARATIONS, STATEMENTS + LOOP, context="use work.kinds.all;"
        ),
        "hdl/coarse.vhd": COARSE,
        "live.vhd": "use work.kinds.all; entity live is end; architecture a of live is "
        f"{DECLARATIONS} begin {STATEMENTS} end;",
        "run.do": "vcom -2008 hdl/packages.vhd live.vhd; vsim live; run 5 ns",
    }
    (root / "hdl").mkdir()
    for name, text in files.items():
        (root / name).write_text(text)
    async with Gateway(Workspace(root)) as gateway:

        async def ask(tool, ok=True, **arguments):
            if tool.startswith(("wave_", "vunit_")):
                arguments["wait_s"] = 300
            reply = await gateway.call(tool, arguments)
            assert reply["ok"] == ok, reply
            return reply

        await ask("vcc_load", do_file="run.do")
        yield ask


SOURCES = pytest.mark.parametrize(("source", "top"), [("test:*.one", "tb"), ("live", "live")])


@SOURCES
async def test_a_long_enumeration_is_recorded(ask, source, top):
    reply = await ask("wave_values", source=source, signals=["op", "pair", "ops"], from_time="0")
    assert reply["rows"] == [
        ["0 ns", "op0", "(op => op0, flag => 0)", "(op100, op100)"],
        ["1 ns", "op70", "(op => op0, flag => 0)", "(op100, op100)"],
        ["2 ns", "op299", "(op => op200, flag => 1)", "(op128, op257)"],
    ]
    for condition in ("op > op256", "load = 3000 ohm", "load = 3 kohm and load < 3.5 kohm"):
        assert (await ask("wave_find", source=source, condition=condition))["total"] == 1


@SOURCES
async def test_what_is_not_recorded_is_named(ask, source, top):
    word = f"{top}.word"
    assert word in (await ask("wave_signals", source=source))["not_recorded"]["signals"]
    for tool, more in (("wave_values", {}), ("wave_values", {"from_time": "0"}), ("wave_plot", {})):
        reply = await ask(tool, source=source, signals=[f"{top}.*"], **more)
        assert word in reply["not_recorded"]["signals"]
    assert "not_recorded" not in await ask("wave_values", source=source, signals=["op*"])
    for name in ("word", "word(1)", "wor*"):
        reply = await ask("wave_values", ok=False, source=source, signals=[name])
        assert f"{word} is not recorded" in reply["error"]


async def test_runs_that_lack_a_signal_are_not_called_the_same(ask):
    runs = {"source": "test:*.one", "other": "test:*.two"}
    reply = await ask("wave_diff", **runs)
    assert reply["diverges"] is None
    assert reply["not_recorded"]["signals"] == ["kinds.table", "tb.word", "tb.each"]
    assert (await ask("wave_diff", signals=["tb.*"], **runs))["diverges"] is None
    assert (await ask("wave_diff", signals=["op*"], **runs))["diverges"] is False
    reply = await ask("vunit_explain_failure", test_name="*.fails")
    assert "tb.word" in reply["not_recorded"]["signals"]


async def test_a_run_in_another_format_leaves_a_test_its_types(ask):
    await ask("vunit_run_tests", test_patterns=["*.two"], waveform_format="vcd")
    reply = await ask("wave_values", source="test:*.two", signals=["op"])
    assert reply["values"] == {"op": "op299"}


async def test_a_coarser_time_resolution_changes_no_time(ask):
    reply = await ask("wave_find", source="test:lib.coarse.all", condition="n = 1")
    assert reply["intervals"] == [{"start": "5 ns", "end": "7 ns"}]
    assert "assumed" not in reply
    reply = await ask("vunit_explain_failure", test_name="lib.coarse.all")
    assert (reply["repeated"], reply["signals"][0]["since"]) == (True, "5 ns")
    reply = await ask("vunit_debug_test", ok=False, test_name="lib.coarse.all")
    assert "--time-resolution=ps" in reply["error"]


@pytest.mark.parametrize("time", [None, "1 ns"])
async def test_a_text_is_examined_as_it_is(ask, time):
    expected = {"text": " a  b ", "braced": "{ab}", "sized": "4'hF", "blank": " ", "blanks": "  "}
    expected["texts"] = "4'hF { {} }"
    for name, value in expected.items():
        assert (await ask("vcc_examine", signal=f"live.{name}", time=time))["result"] == value
