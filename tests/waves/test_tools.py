"""The six tools, through a real MCP client."""

import shutil

import pytest
from PIL import Image

from hdl_gateway.server.client import over_stdio
from tests.waves.recordings import record, vcd

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def folder(zoo, tmp_path_factory):
    return shutil.copytree(zoo, tmp_path_factory.mktemp("tools") / "mein Büro")


@pytest.fixture(scope="module")
async def client(folder):
    async with over_stdio(folder, ["--toolsets", "wave"]) as client:
        yield client


async def test_signals_are_listed_with_their_types_a_page_at_a_time(client):
    reply = await client.call("wave_signals", source="zoo.ghw", pattern="/ZOO/*a?e*", limit=1)
    assert (reply["total"], reply["next_offset"]) == (5, 1)
    assert reply["signals"] == [
        {"path": "zoo.state", "type": "state_t", "literals": "idle, busy, done"}
    ]
    assert reply["range"] == {"start": "0 ns", "end": "400 ns"}
    miss = await client.call("wave_signals", source="zoo.ghw", pattern="sampel")
    assert miss["total"] == 0
    assert "zoo.sample" in miss["note"]


async def test_values_read_as_an_engineer_writes_them(client):
    expected = {
        "sim:/ZOO/State": "done",
        "sim.zoo.level": "-15",
        "gain": "4.0",
        "even": "true",
        "sample": "-60",
        "wide": str(2**99 + 20),
        "zoo.data": "0x8C",
        "zoo.data(7 downto 4)": "0x8",
        "rising(2 to 3)": "0x3",
        "packet": "(state => done, data => 4, count => -20)",
        "memory": "(0x12, 0x13, 0x14)",
        "memory[1](0)": "1",
        "lanes(1).tap": "0",
    }
    reply = await client.call("wave_values", source="zoo.ghw", signals=[*expected], time="0.2 us")
    assert "--time-resolution" in reply.pop("assumed")
    assert reply == {"ok": True, "time": "200 ns", "values": expected}


@pytest.mark.parametrize("radix", [None, "decimal", "unsigned", "hexadecimal"])
async def test_an_unknown_vector_is_never_a_number(client, radix):
    reply = await client.call(
        "wave_values", source="zoo.fst", signals=["delayed"], time="0", radix=radix
    )
    assert set(reply["values"]["delayed"]) == {"U"}


async def test_a_clock_samples_what_a_flip_flop_sees(client):
    reply = await client.call(
        "wave_values",
        source="zoo.ghw",
        signals=["zoo.count", "delayed"],
        clock="zoo.clk",
        condition="valid",
        from_time="15 ns",
        to_time="95 ns",
    )
    assert reply["columns"] == ["time", "zoo.count", "delayed"]
    assert reply["rows"] == [["15 ns", "1", "UUUUUUUU"], ["55 ns", "5", "0x1C"]]


async def test_a_range_lists_changes(client):
    asked = {"source": "zoo.vcd", "signals": ["valid", "level"], "from_time": "10 ns"}
    reply = await client.call("wave_values", **asked, limit=2)
    assert reply["rows"] == [["10 ns", "1", "4"], ["15 ns", "0", "3"]]
    assert (reply["total"], reply["next_offset"]) == (40, 2)
    reply = await client.call("wave_values", **asked, condition="valid", offset=1, limit=1)
    assert (reply["total"], reply["rows"]) == (10, [["45 ns", "1", "0"]])


async def test_a_search_counts_all_and_lists_some(client):
    reply = await client.call("wave_find", source="zoo.ghw", condition="state = done", limit=2)
    assert (reply["total"], reply["duration"], reply["next_offset"]) == (13, "130 ns", 2)
    assert reply["intervals"] == [
        {"start": "15 ns", "end": "25 ns"},
        {"start": "45 ns", "end": "55 ns"},
    ]
    reply = await client.call(
        "wave_find", source="zoo.ghw", condition="falling_edge(zoo.clk)", offset=39
    )
    assert reply["intervals"] == [{"start": "400 ns", "end": "400 ns"}]


async def test_a_bare_word_may_be_a_signal(client):
    reply = await client.call("wave_find", source="zoo.ghw", condition="count = level")
    assert reply["total"] == 0
    reply = await client.call("wave_find", source="zoo.ghw", condition="count < level")
    assert reply["intervals"] == [{"start": "0 ns", "end": "25 ns"}]


async def test_a_bit_is_measured(client):
    reply = await client.call("wave_measure", source="zoo.fst", signal="valid")
    assert (reply["period"]["min"], reply["period"]["max"]) == ("40 ns", "40 ns")
    assert (reply["duty"], reply["frequency_hz"], reply["rising_edges"]) == (0.25, 25e6, 10)
    reply = await client.call("wave_measure", source="zoo.fst", signal="delayed", from_time="2 ns")
    assert (reply["time_unknown"], reply["changes"]) == ("13 ns", 39)


async def test_states_are_measured(client):
    reply = await client.call("wave_measure", source="zoo.ghw", signal="state", to_time="12 ns")
    assert reply["states"] == [
        {"value": "idle", "visits": 1, "time": "5 ns"},
        {"value": "busy", "visits": 1, "time": "7 ns"},
    ]
    assert reply["transitions"] == [{"from": "idle", "to": "busy", "count": 1}]
    assert reply["never_visited"] == ["done"]
    reply = await client.call("wave_measure", source="zoo.ghw", signal="rising")
    assert (reply["states_total"], reply["min"], reply["max"]) == (4, "0x3", "0xC")


async def test_latency_is_measured(client):
    reply = await client.call(
        "wave_measure", source="zoo.ghw", from_condition="valid", to_condition="state = idle"
    )
    assert (reply["count"], reply["unanswered"]) == (10, 0)
    assert (reply["latency"]["min"], reply["latency"]["max"]) == ("0 ns", "20 ns")
    assert reply["slowest"] == {"start": "5 ns", "end": "25 ns"}


async def test_a_diff_names_the_first_divergence(client, folder):
    names = ["wire 1 ! a", "wire 2 x m(0)", "wire 2 y m(1)"]
    (folder / "good.vcd").write_text(vcd(names, "#0 0! b0 x b0 y\n#700 1!\n#900 0!\n"))
    (folder / "bad.vcd").write_text(
        vcd([*names, "wire 1 z extra"], "#0 0! b0 x b0 y\n#650 bx y\n#800\n")
    )
    assert await client.call("wave_diff", source="good.vcd", other="bad.vcd") == {
        "ok": True,
        "diverges": True,
        "time": "650 ns",
        "total": 1,
        "signals": [{"path": "tb.m(1)", "source": "0x0", "other": "XX"}],
        "compared": 2,
        "range": {"start": "0 ns", "end": "800 ns"},
        "only_in_other": {"total": 1, "signals": ["tb.extra"]},
        "ends": {"source": "900 ns", "other": "800 ns"},
    }
    reply = await client.call("wave_diff", source="good.vcd", other="bad.vcd", signals=["a"])
    assert reply["time"] == "700 ns"


async def test_a_plot_comes_as_an_image_with_a_view(client, folder):
    arguments = {"source": "zoo.fst", "signals": ["zoo.clk", "packet"], "markers": ["25 ns"]}
    result = await client.mcp.call_tool("wave_plot", {**arguments, "save_view": True})
    reply = result.structured_content
    assert result.content[1].mime_type == "image/png"
    assert reply["signals"] == ["zoo.clk", *(f"zoo.packet.{n}" for n in ("state", "data", "count"))]
    with Image.open(folder / reply["picture"]) as picture:
        assert picture.width > 1100
    view = (folder / reply["view"]).read_text(encoding="utf-8").splitlines()
    assert {"zoo.clk", "zoo.packet.state[7:0]", "zoo.packet.data[3:0]"} <= set(view)


async def test_replies_stay_small(client, folder):
    record("zoo", folder / "long.ghw", "-gcycles=1000")
    result = await client.mcp.call_tool(
        "wave_values", {"source": "long.ghw", "signals": ["*"], "from_time": "0", "limit": 1000}
    )
    reply = result.structured_content
    assert len(result.content[0].text) < 24_000
    assert (reply["total"], reply["next_offset"]) == (2001, len(reply["rows"]))


@pytest.mark.parametrize(
    ("tool", "arguments", "wording"),
    [
        ("wave_values", {"signals": ["zoo.stat"]}, "Near names: zoo.state"),
        ("wave_values", {"signals": ["clk"]}, "any of 2 signals: zoo.clk, zoo.delay.clk"),
        ("wave_values", {"signals": ["zoo.delay"]}, "is a scope"),
        ("wave_values", {"signals": ["nope*"]}, "No signal matches"),
        ("wave_values", {"signals": ["zoo.data(8)"]}, "outside the range (7 downto 0)"),
        ("wave_values", {"signals": ["gain"], "time": "1 ms"}, "runs from 0 ns to 400 ns"),
        ("wave_values", {"signals": ["gain"], "time": "0", "clock": "valid"}, "Give either time"),
        ("wave_find", {"condition": "state = idel"}, "Near names: idle"),
        ("wave_find", {"condition": "valid", "from_time": "9ns", "to_time": "1ns"}, "is before"),
        ("wave_measure", {"from_condition": "valid"}, "both from_condition and to_condition"),
        ("wave_signals", {"source": "zo.ghw"}, "Near names: zoo.ghw"),
        ("wave_signals", {"source": "../zoo.ghw"}, "outside the workspace"),
        ("wave_signals", {"source": "."}, "is not a file"),
    ],
)
async def test_a_mistake_is_explained(client, tool, arguments, wording):
    reply = await client.reply(tool, **{"source": "zoo.ghw", **arguments})
    assert not reply["ok"]
    assert wording in reply["error"]


async def test_what_a_format_leaves_open_is_said(client, folder):
    reply = await client.reply("wave_find", source="zoo.fst", condition="sample > 5")
    assert "Write signed(sample) or unsigned(sample)" in reply["error"]
    (folder / "text.vcd").write_text(vcd(["string 0 ! state"], "#0 sidle !\n#5 sbusy !\n"))
    reply = await client.call("wave_find", source="text.vcd", condition="state = bsy")
    assert (reply["total"], reply["note"]) == (0, "state is never bsy; it takes idle, busy.")
