"""The habits of the programs that write VCD and FST."""

import gzip
import struct

import pytest
from PIL import Image

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.hdl.time import NS, SEC
from hdl_gateway.server.app import Gateway
from hdl_gateway.waves.questions import (
    Diff,
    MeasureLatency,
    MeasureSignal,
    ValuesAt,
)
from tests.waves.recordings import intervals, opened, reply_to, values, vcd

BIT = ["wire 1 ! a"]


@pytest.fixture
async def ask(tmp_path):
    async with Gateway(Workspace(tmp_path), ["wave"]) as gateway:

        async def ask(tool, text, **arguments):
            path = tmp_path / f"{hash(text)}.vcd"
            path.write_text(text)
            return await gateway.call(f"wave_{tool}", {"source": path.name, **arguments})

        yield ask


@pytest.mark.parametrize(
    ("rise", "fall", "expected"),
    [("15.0", "20.", (15, 20)), ("3.2", "7", (3.2, 7)), ("0.30000000000000004", "1e1", (0.3, 10))],
)
def test_a_time_may_have_a_fraction(open_text, rise, fall, expected):
    source = open_text(vcd(BIT, f"#0\n0!\n#{rise}\n1!\n#{fall}\n0!\n#30.5\n"))
    assert intervals(source, "a") == [expected]
    assert source.span.end == 30.5 * NS


def test_the_header_may_have_no_end(open_text):
    source = open_text("$var wire 1 ! a $end\n$dumpvars\n$end\n#0\n0!\n#3.0\n1!\n#6.0\n")
    assert intervals(source, "a") == [(3, 6)]


def test_bits_may_have_pythons_prefix(open_text):
    body = "#0\nb0b0 !\nb0b0011 v\n#4\nb0b1 !\nb0b1 v\n#5\nb0 v\n"
    source = open_text(vcd([*BIT, "reg 4 v count"], body))
    found = [values(source, time, "a", "count") for time in ("0", "4 ns", "5 ns")]
    assert found == [["0", "0x3"], ["1", "0x1"], ["1", "0x0"]]


def test_myhdl_declares_its_enumerations_as_real(open_text):
    text = vcd(["real 1 ! state"], "#0\nsIDLE !\n#4\nsRUN !\n#9\n")
    assert intervals(open_text("$version MyHDL 0.11 $end\n" + text), "state = run") == [(4, 9)]


@pytest.mark.anyio
@pytest.mark.parametrize(("scale", "steps"), [("1 s", 1), ("100 ms", 10), ("1 ns", 10**9)])
async def test_every_tool_reads_a_run_of_days(ask, tmp_path, scale, steps):
    body = "".join(f"#{n * 50_000 * steps}\n{n % 2}!\n" for n in range(6)) + f"#{300_000 * steps}\n"
    text = vcd(BIT, body, scale)
    reply = await ask("find", text, condition="a", from_time="20 hr", limit=1)
    assert reply["intervals"] == [{"start": "72000 sec", "end": "100000 sec"}]
    assert reply["duration"] == "128000 sec"
    assert (await ask("values", text, signals=["a"], time="49999.5 s"))["values"] == {"a": "0"}
    rows = (await ask("values", text, signals=["a"], clock="a", edge="falling"))["rows"]
    assert rows == [["100000 sec", "0"], ["200000 sec", "0"]]
    reply = await ask("measure", text, signal="a")
    assert (reply["period"]["mean"], reply["frequency_hz"]) == ("100000 sec", 1e-5)
    reply = await ask("measure", text, from_condition="a", to_condition="not a")
    assert reply["slowest"] == {"start": "50000 sec", "end": "100000 sec"}
    reply = await ask("plot", text, signals=["a"], markers=["1 hr"], save_view=True)
    with Image.open(tmp_path / reply["picture"]) as picture:
        assert picture.width > 1000
    assert "is finer" in (await ask("values", text, signals=["a"], time="1 fs"))["error"]


def test_runs_of_other_lengths_and_offsets_are_compared(open_text):
    long = open_text(vcd(BIT, "#0\n0!\n#7\n1!\n#99999\n", "1 s"))
    short = open_text(
        "$timezero 2000 $end " + vcd(BIT, "#0\n0!\n#5000\n1!\n#6500\n0!\n#7000\n", "1 ms")
    )
    for pair in ((long, short), (short, long)):
        reply = reply_to(Diff(), *pair)
        assert reply["time"] == "8500000000 ns"
        assert reply["range"] == {"start": "2000000000 ns", "end": "9000000000 ns"}
        assert not reply_to(Diff(to_time=8 * SEC), *pair)["diverges"]


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("zero", "start", "end"), [(50, "600 ns", "700 ns"), (-15, "-50 ns", "50 ns")]
)
async def test_timezero_moves_every_time(ask, zero, start, end):
    text = f"$timezero {zero} $end\n" + vcd(BIT, "#0\n0!\n#10\n1!\n#20\n0!\n#30\n", "10 ns")
    reply = await ask("find", text, condition="a")
    assert (reply["intervals"], reply["duration"]) == ([{"start": start, "end": end}], "100 ns")
    assert (await ask("values", text, signals=["a"], time=start))["values"] == {"a": "1"}
    assert "no values at" in (await ask("values", text, signals=["a"], time="-1 us"))["error"]
    assert "note" not in await ask("plot", text, signals=["a"], markers=[start])


def test_an_fst_has_its_timezero_in_the_header(zoo, tmp_path):
    data = bytearray(gzip.decompress((zoo / "zoo.fst").read_bytes()[17:]))
    struct.pack_into(">q", data, 322, 1000 * NS)
    (tmp_path / "late.fst").write_bytes(data)
    with opened(tmp_path / "late.fst") as source:
        assert intervals(source, "zoo.count = 2") == [(1015, 1025)]


def test_an_event_changes_each_time_it_fires(open_text):
    body = "#0\n$dumpvars\n1e\n0!\n$end\n#5\n1e\n1!\n"
    body += "#8\n$dumpall\n1e\n1!\n$end\n#15\n1e\n1e\n#25\n1e\n"
    source = open_text(vcd([*BIT, "event 1 e fired"], body))
    instants = [(5, 5), (15, 15), (25, 25)]
    assert (
        intervals(source, "changed(fired)") == intervals(source, "rising_edge(fired)") == instants
    )
    assert intervals(source, "changed(fired)", from_time=10 * NS) == instants[1:]
    assert intervals(source, "changed(a)") == [(5, 5)]
    assert values(source, "20 ns", "fired") == ["2"]


def test_an_events_count_is_unknown_from_the_first_pause_on(open_text):
    body = "#0\n0!\n#5\n1e\n#12\n$dumpoff\nx!\n$end\n#42\n$dumpon\n0!\n$end\n#45\n1e\n#50\n"
    source = open_text(vcd([*BIT, "event 1 e fired"], body))
    counts = [values(source, time, "fired") for time in ("11 ns", "12 ns", "40 ns", "50 ns")]
    assert counts == [["1"], ["X"], ["X"], ["X"]]
    assert intervals(source, "rising_edge(fired)") == [(5, 5), (45, 45)]
    assert intervals(source, "rising_edge(fired)", from_time=44 * NS) == [(45, 45)]
    assert reply_to(MeasureSignal("fired"), source)["time_unknown"] == "38 ns"
    latency = reply_to(MeasureLatency("rising_edge(fired)", "rising_edge(fired)"), source)
    assert latency["unknown_from"]["first"] == {"fired": "12 ns"}


@pytest.mark.anyio
async def test_an_answer_that_rests_on_an_unclosed_time_step_says_so(ask, tmp_path):
    whole = vcd([*BIT, "wire 1 ? b"], "#0\n0!\n0?\n#5\n1!\n1?\n#9\n")
    cut = whole[: whole.index("1?")]
    (tmp_path / "whole.vcd").write_text(whole)
    for tool, arguments in [
        ("values", {"signals": ["a", "b"]}),
        ("values", {"signals": ["a", "b"], "from_time": "0"}),
        ("find", {"condition": "a /= b"}),
        ("measure", {"from_condition": "not a", "to_condition": "a and not b"}),
        ("diff", {"other": "whole.vcd"}),
    ]:
        assert "last time step, 5 ns" in (await ask(tool, cut, **arguments))["why_partial"]
        assert "partial" not in await ask(tool, whole, **arguments)
    assert "partial" not in await ask("values", cut, signals=["a"], time="4 ns")
    assert "partial" not in await ask("find", cut, condition="not a")


def test_a_file_cut_between_any_two_lines_gives_true_values_or_says_so(open_text):
    lines = ["#0", "0!", "0?", "#5", "1!", "1?", "#9", "0!", "0?"]
    for count in range(2, len(lines)):
        source = open_text(vcd([*BIT, "wire 1 ? b"], "\n".join(lines[:count]) + "\n"))
        reply = reply_to(ValuesAt(("a", "b"), None), source)
        assert {"why_partial", "unconfirmed"} & reply.keys()
        if source.span.end > 5 * NS:
            reply = reply_to(ValuesAt(("a", "b"), 5 * NS), source)
            assert reply == {"time": "5 ns", "values": {"a": "1", "b": "1"}}


def test_a_time_that_no_timebase_holds_is_refused(open_text):
    with pytest.raises(GatewayError, match="too many"):
        intervals(open_text(vcd(BIT, f"#0\n0!\n#{10**25}\n")), "a")
