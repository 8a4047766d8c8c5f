"""A sample is what a real flip-flop took, or is marked."""

import random

import pytest

from hdl_gateway.gateway.app import Gateway
from hdl_gateway.workspace import Workspace
from tests.regression.projects import bench, globbing
from tests.waves.recordings import vcd

pytestmark = pytest.mark.anyio

EDGES = 400
DECLARATIONS = """
  signal clk, clk_late, gated, valid, calm : std_logic := '0';
  signal data : unsigned(7 downto 0) := x"00";
  signal by_clk, by_clk_late, by_fall : unsigned(7 downto 0) := x"00";
  signal level : real := 0.0;
  signal taken : natural;
"""
STATEMENTS = """
  process begin wait for 5 ns; clk <= not clk; end process;
  clk_late <= clk;
  gated <= clk and not clk_late;
  calm <= '1' after 12 ns, '0' after 22 ns;
  level <= 1.5 after 1005 ns;
  by_clk <= data when rising_edge(clk);
  by_clk_late <= data when rising_edge(clk_late);
  by_fall <= data when falling_edge(clk);
  taken <= taken + 1 when rising_edge(clk) and valid = '1';
"""


def stimulus():
    """Changes at random delta cycles of the clock's time steps, often several in one."""
    draw, lines = random.Random(2), []
    for _ in range(2 * EDGES):
        lines.append("wait for 5 ns;")
        for _ in range(draw.randrange(4)):
            if draw.random() < 0.6:
                lines.append(
                    f"data <= x\"{draw.randrange(256):02X}\"; valid <= '{draw.randrange(2)}';"
                )
            lines.append("wait for 0 ns;")
    return "\n".join([*lines, "wait for 3 ns;"])


@pytest.fixture(scope="module")
async def ask(tmp_path_factory):
    root = tmp_path_factory.mktemp("races")
    (root / "hdl").mkdir()
    (root / "run.py").write_text(globbing())
    (root / "hdl/tb.vhd").write_text(bench("tb", {"all": stimulus()}, DECLARATIONS, STATEMENTS))
    body = "#0 0c 0a 0b 0d\n#5 1c 1a\n#7 1b 1d\n#10 0c\n#12 0d\n#15 1c 0a 0b\n#20 0c\n"
    names = ["wire 1 c clk", "wire 1 c copy", "wire 1 a q", "wire 1 b loose", "wire 1 d calm"]
    (root / "run.vcd").write_text(vcd(names, body))
    (root / "live.vhd").write_text(
        "entity live is end; architecture a of live is signal clk, go : bit; begin "
        "clk <= not clk after 5 ns; go <= '1' after 15 ns; end;"
    )
    (root / "run.do").write_text("vcom live.vhd; vsim live")
    async with Gateway(Workspace(root)) as gateway:

        async def ask(tool, **arguments):
            if tool.startswith("wave_"):
                arguments.setdefault("source", "test:lib.tb.all")
            reply = await gateway.call(tool, arguments | {"wait_s": 300})
            assert reply["ok"], reply
            return reply

        yield ask


@pytest.mark.parametrize(
    ("clock", "edge", "output"),
    [
        ("clk", "rising", "by_clk"),
        ("clk_late", "rising", "by_clk_late"),
        ("clk", "falling", "by_fall"),
    ],
)
@pytest.mark.parametrize("from_time", ["0", "1005 ns"])
async def test_a_recording_gives_what_the_flip_flop_took(ask, clock, edge, output, from_time):
    asked = {"clock": clock, "edge": edge, "from_time": from_time, "limit": 1000}
    reply = await ask("wave_values", signals=["data", output], **asked)
    rows = reply["rows"]
    assert len(rows) > EDGES / 2
    assert [row[1] for row in rows[:-1]] == [row[2] for row in rows[1:]]
    # The flip-flop's own output changes at the same times, but does not race.
    assert list(reply["races"]["first"]) == ["data"]
    assert "may_race" not in reply


async def test_conditions_count_what_the_flip_flop_counted(ask):
    count = int((await ask("wave_values", signals=["taken"]))["values"]["taken"])
    condition = "rising_edge(clk) and valid"
    assert (await ask("wave_find", condition=condition))["total"] == count
    assert (await ask("wave_values", signals=["data"], condition=condition))["total"] == count
    reply = await ask("wave_measure", from_condition=condition, to_condition="falling_edge(clk)")
    assert reply["count"] == count
    assert list(reply["races"]["first"]) == ["valid"]


async def test_only_what_races_is_marked(ask):
    reply = await ask(
        "wave_values", signals=["calm", "taken", "clk"], clock="clk", condition="calm"
    )
    assert reply["rows"][0][0] == "15 ns"
    assert not {"races", "may_race", "clock_glitches"} & reply.keys()
    reply = await ask("wave_find", condition="rising_edge(clk) and level > 1.0", limit=1)
    assert reply["intervals"][0]["start"] == reply["races"]["first"]["level"] == "1005 ns"


async def test_an_edge_that_lasts_no_time_is_told_of(ask):
    reply = await ask("wave_values", signals=["data"], clock="gated")
    assert reply["clock_glitches"]["first"] == {"gated": "5 ns"}


async def test_without_delta_cycles_a_change_at_an_edge_is_marked(ask):
    reply = await ask("wave_values", source="run.vcd", signals=["*"], clock="clk")
    assert reply["rows"][0] == ["5 ns", "0", "0", "0", "0", "0"]
    assert reply["may_race"]["first"] == {"tb.q": "5 ns", "tb.loose": "15 ns"}
    assert reply["may_race"]["also_change_between_edges"] == ["tb.loose"]
    condition = "rising_edge(clk) and q"
    assert "may_race" in await ask("wave_find", source="run.vcd", condition=condition)
    latency = {"from_condition": condition, "to_condition": "not clk"}
    assert "may_race" in await ask("wave_measure", source="run.vcd", **latency)
    for condition in ("rising_edge(clk) and calm", "falling_edge(clk) and q", "clk and q"):
        assert "may_race" not in await ask("wave_find", source="run.vcd", condition=condition)


async def test_a_run_until_an_edge_is_marked_too(ask):
    await ask("vcc_load", do_file="run.do")
    reply = await ask("vcc_run", until="rising_edge(clk) and go")
    assert reply["may_race"]["first"] == {"go": "15 ns"}
    assert "may_race" not in await ask("vcc_run", until="rising_edge(clk) and go")
    assert "may_race" in await ask("wave_values", source="live", signals=["go"], clock="clk")
