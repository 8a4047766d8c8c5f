"""Patterns and endings reach the fields of records, however deep."""

import re
import shutil
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.paths import Index
from hdl_gateway.hdl.types import STD_LOGIC, Array, Integer, Record
from hdl_gateway.server.client import over_stdio
from hdl_gateway.waves.signals import SignalIndex, WaveSignal, whole
from tests.live.hosts import emulator
from tests.waves.recordings import DESIGNS

COUNT = Integer("integer")
PORT = Record("port_t", (("rd", COUNT), ("rd_en", STD_LOGIC), ("wr", COUNT)))
BANK = Record("bank_t", (("main", PORT), ("spare", Array("ports_t", PORT, 11, 9, True))))
INDEX = SignalIndex(
    [
        WaveSignal(("tb", "rd"), COUNT),
        WaveSignal(("tb", "bank"), BANK),
        WaveSignal(("tb", "g", Index(1), "by"), Array("by_t", PORT, 0, 1, False, ("red", "blue"))),
        WaveSignal(("tb", "mem"), Array("mem_t", COUNT, 0, 2, False)),
    ]
)


def names(pattern):
    return [each.name for each in INDEX.matching(pattern)]


def outermost(selection, pattern):
    """By listing every part."""
    glob = f"*.{pattern}" if "*" in pattern or "?" in pattern else f"*{pattern}*"
    expression = re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".")
    kind, steps = selection.type, []
    if re.fullmatch(expression, "." + selection.name):
        return [selection.name]
    if isinstance(kind, Record):
        steps = [name for name, _ in kind.fields]
    elif isinstance(kind, Array) and (kind.element != COUNT or "(" in pattern):
        steps = [Index((kind.index_literals or range(99))[n]) for n in kind.indices]
    return [name for step in steps for name in outermost(selection.part((step,)), pattern)]


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*"**?.()1", "rd", "r", "spare", "main", "(*)", "mem", "blue", "_en"])
    ),
    st.integers(0, 5),
)
def test_a_pattern_matches_what_a_full_listing_would(pieces, skipped):
    pattern = "".join(pieces[:5]).lstrip(".")
    expected = [name for each in INDEX.by_path.values() for name in outermost(whole(each), pattern)]
    matches = INDEX.matching(pattern)
    assert len(matches) == len(expected)
    assert [each.name for each in matches.after(skipped)] == expected[skipped:]


def test_spellings_of_patterns():
    assert names("MAIN.RD*") == ["tb.bank.main.rd", "tb.bank.main.rd_en"]
    assert names("/tb/bank/spare[*]/wr") == [f"tb.bank.spare({n}).wr" for n in (11, 10, 9)]
    assert names("by(blue).w?") == ["tb.g(1).by(blue).wr"]
    assert names("mem(*)") == ["tb.mem(0)", "tb.mem(1)", "tb.mem(2)"]
    assert len(names("tb.*")) == 4


def test_a_unique_ending_may_begin_with_a_field():
    assert INDEX.find("main.wr").name == "tb.bank.main.wr"
    assert INDEX.find("spare(10).rd").offset == 6
    assert INDEX.find("spare[9]").name == "tb.bank.spare(9)"
    assert INDEX.find("rd").name == "tb.rd"
    with pytest.raises(GatewayError, match=r"any of 6 signals: tb\.bank\.main\.wr"):
        INDEX.find("wr")


def test_an_array_of_a_million_million_records_is_not_listed():
    row = Array("row_t", PORT, 1, 10**6, False)
    index = SignalIndex([WaveSignal(("tb", "huge"), Array("huge_t", row, 1, 10**6, False))])
    matches = index.matching("rd_en")
    assert len(matches) == 10**12
    assert [each.name for each in islice(matches, 1)] == ["tb.huge(1)(1).rd_en"]
    assert not index.matching("absent")


@pytest.mark.anyio
@pytest.mark.parametrize("flags", [[], ["--strict"]], ids=["extended", "strict"])
async def test_every_tool_takes_fields_from_every_source(zoo, tmp_path, flags):
    for file in (DESIGNS / "zoo.vhd", zoo / "zoo.ghw", zoo / "zoo.fst"):
        shutil.copy(file, tmp_path)
    script = "vcom -quiet -2008 zoo.vhd; vsim zoo; log -r /*"
    with emulator(tmp_path, "-do", script, *flags) as endpoint:
        async with over_stdio(tmp_path, env={"VCC_TARGETS": f"lab={endpoint}"}) as client:
            await client.call("vcc_run", time="50 ns")
            for source in ("zoo.ghw", "zoo.fst", "live"):
                reply = await client.call("wave_signals", source=source, pattern="count")
                found = {each["path"] for each in reply["signals"]}
                assert found == {"zoo.count", "zoo.packet.count"}
                asked = {"source": source, "signals": ["packet.*t*t*", "packet.c*"]}
                fields = {"zoo.packet.state": "done", "zoo.packet.count": "-2"}
                reply = await client.call("wave_values", **asked, time="20 ns")
                assert reply["values"] == fields
                reply = await client.call("wave_values", **asked, clock="zoo.clk", limit=3)
                assert reply["rows"][2] == ["25 ns", *fields.values()]
                reply = await client.call(
                    "wave_measure", source=source, signal="packet.c*", to_time="20 ns"
                )
                assert (reply["signal"], reply["min"]) == ("zoo.packet.count", "-2")
                assert (await client.call("wave_plot", **asked))["signals"] == [*fields]
                reply = await client.call("wave_diff", **asked, other="zoo.ghw")
                assert (reply["compared"], reply["diverges"]) == (2, False)
