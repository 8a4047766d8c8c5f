"""Shapes that a licensed host may answer in, and that the emulator never does."""

import asyncio
from bisect import bisect_right

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.logic import format_bits
from hdl_gateway.hdl.time import NS
from hdl_gateway.hdl.values.literals import literal_bits
from hdl_gateway.live.questa.names import host_path
from hdl_gateway.live.questa.replies import bare_value, parse_simtime
from hdl_gateway.live.questa.timing import find_ticks
from tests.live.hosts import stand_in, tools_in

pytestmark = pytest.mark.anyio

PULSES = "set now 1000; set changes {0 4'h0 10 4'h6 11 4'hX 500 4'h1 731 4'h6 900 4'h2}\n"


def spans(reply):
    return [(each["start"], each["end"]) for each in reply["intervals"]]


@pytest.mark.parametrize(
    ("answer", "value"), [("1", "1"), ("32'h00000001", "1"), ("{1}", "1"), ("4'hX", "X")]
)
async def test_every_spelling_of_a_value(tmp_path, answer, value):
    script = f"set now 5; set changes [list 0 {{{answer}}}]"
    async with stand_in(script) as host, tools_in(tmp_path, host.endpoint) as tools:
        assert await tools.value("tb.s") == value
        assert (await tools.scan_signal(signal="tb.s", find_value="1"))["found"] == (value == "1")
        assert not (await tools.scan_signal(signal="tb.s", find_value="0"))["found"]


@pytest.mark.parametrize(
    ("answer", "radix", "value"),
    [
        ("4'hE", "decimal", "-2"),
        ("4'd14", "unsigned", "14"),
        ("-4'd2", "binary", "1110"),
        ("8'b0010xxxx", "hexadecimal", "2X"),
        ("8'h1X", "decimal", "X"),
        ("{idle 4'h3 {4'h1 4'h2}}", "decimal", "idle 3 {1 2}"),
        ("{10 ns}", "decimal", "10 ns"),
        ("{", "decimal", "{"),
    ],
)
def test_values_come_bare_and_in_the_radix_asked_for(answer, radix, value):
    assert bare_value(answer, radix) == value


@pytest.mark.parametrize("reply", ["{8 ns} {0       } .tb 0 0", "8 ns", "8ns", "{8,000 ps} 0"])
def test_reads_the_time(reply):
    assert parse_simtime(reply).time == 8 * NS


def test_quotes_a_reply_of_unknown_shape():
    with pytest.raises(GatewayError, match="answered simtime with '8 0 0'"):
        parse_simtime("8 0 0")


@pytest.mark.parametrize(
    ("typed", "sent"),
    [("sim:/tb/DUT/d[7:0]", "tb.DUT.d(7 downto 0)"), ("sim.tb.g(1).s", "sim.tb.g(1).s")],
)
def test_paths_are_sent_with_dots(typed, sent):
    assert host_path(typed) == sent


@pytest.mark.parametrize(
    "shape", ["list $value", 'list "$time ns" $value', 'list [list "${time}ns" $value]']
)
async def test_scans_with_or_without_times_in_the_reply(tmp_path, shape):
    script = PULSES + f"proc show {{time value}} {{{shape}}}"
    async with stand_in(script) as host, tools_in(tmp_path, host.endpoint) as tools:
        reply = await tools.scan_signal(signal="tb.s", find_value="6")
        assert spans(reply) == [("10 ns", "11 ns"), ("731 ns", "900 ns")]
        reply = await tools.scan_signal(signal="tb.s", find_value="X", from_time="20500 ps")
        assert spans(reply) == [("20500 ps", "500 ns")]


async def test_unknown_digits_are_found_as_they_are_shown(tmp_path):
    script = "set now 90; set changes {0 8'h00 10 8'b000101zz 20 8'h1X 30 8'h2X}"
    async with stand_in(script) as host, tools_in(tmp_path, host.endpoint) as tools:
        reply = await tools.scan_signal(signal="tb.s", find_value="1X", radix="hexadecimal")
        assert spans(reply) == [("10 ns", "30 ns")]


async def test_a_pulse_of_one_delta_cycle_is_found(tmp_path):
    script = "set now 90; set changes {0 4'h0 40 4'h6 40 4'h1}"
    async with stand_in(script) as host, tools_in(tmp_path, host.endpoint) as tools:
        assert spans(await tools.scan_signal(signal="tb.s", find_value="6")) == [("40 ns", "40 ns")]


async def test_gives_no_times_if_the_host_counts_differently(tmp_path):
    leaves_out_the_first = """
        rename examine whole
        proc examine {args} {
            expr {"-from" in $args ? [lrange [whole {*}$args] 1 end] : [whole {*}$args]}
        }
    """
    async with (
        stand_in(PULSES + leaves_out_the_first) as host,
        tools_in(tmp_path, host.endpoint) as tools,
    ):
        for value in ("6", "0"):
            reply = await tools.fails("scan_signal", signal="tb.s", find_value=value)
            assert "could not be established" in reply["error"]


async def test_round_trips_do_not_grow_with_the_changes(tmp_path):
    changes = " ".join(f"{n * n} 4'h{n % 2}" for n in range(100))
    script = f"set now 10000; set changes {{{changes}}}"
    async with stand_in(script) as host, tools_in(tmp_path, host.endpoint) as tools:
        reply = await tools.scan_signal(signal="tb.s", find_value="1")
        assert spans(reply) == [(f"{n * n} ns", f"{(n + 1) ** 2} ns") for n in range(1, 100, 2)]
        assert len(host.sent("list")) < 25


@given(st.lists(st.integers(1, 2**63 - 1) | st.integers(1, 99).map(lambda n: n * 10**6)))
def test_finds_any_ticks_in_a_bounded_number_of_rounds(changes):
    changes.sort()
    rounds = []

    async def count(ranges):
        rounds.append(ranges)
        return [
            bisect_right(changes, last) - bisect_right(changes, first) for first, last in ranges
        ]

    numbers = range(1, len(changes) + 1)
    ticks = asyncio.run(find_ticks(numbers, len(changes), 0, 2**63 - 1, count))
    assert [ticks[number] for number in numbers] == changes
    assert len(rounds) <= 100


async def test_a_pattern_that_matches_nothing_fails_though_the_host_would_not(tmp_path):
    async with stand_in() as host, tools_in(tmp_path, host.endpoint) as tools:
        error = (await tools.fails("wave_add", signals=["tb.s", "sim.top.tb.*"]))["error"]
        assert error.startswith("Nothing matched sim.top.tb.*. Near names: tb.")
        assert host.sent("wave") == []


@pytest.mark.parametrize("text", ["[exec x]", "$v", "a;b", "a{", "}", "a\\", '"', "a\nincr n"])
async def test_names_and_values_stay_text(tmp_path, text):
    script = "set changes {0 idle}; proc force {args} {set ::forced $args; return}"
    async with stand_in(script) as host, tools_in(tmp_path, host.endpoint) as tools:
        await tools.force(signal="tb.s", value=text)
        assert host.eval("lindex $forced 2") == text
        assert host.eval("llength $forced") == "3"
        error = (await tools.fails("examine", signal=f"tb.{text}"))["error"]
        assert "There is no signal" in error or "is not a signal path" in error


@given(st.text("01", min_size=2, max_size=70))
def test_reads_back_every_radix(bits):
    for radix in ("binary", "octal", "decimal", "unsigned", "hexadecimal"):
        assert literal_bits(format_bits(bits, radix), len(bits), radix) == bits


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("00010000", "00010000"),
        ("10", "00001010"),
        ("-1", "11111111"),
        ("16#2a#", "00101010"),
        ("0x2A", "00101010"),
        ('x"2Z"', "0010ZZZZ"),
        ("8'b1", "00000001"),
        ("z", "ZZZZZZZZ"),
    ],
)
def test_literals(text, bits):
    assert literal_bits(text, 8) == bits


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("256", "does not fit"),
        ("0x100", "does not fit"),
        ("0101", "has 4 bits, but the signal has 8"),
        ("2A", "not a number in base 10"),
        ("2#12", "not a number in base 2"),
        ("", "not a number"),
    ],
)
def test_refuses_a_literal_rather_than_guess(text, cause):
    with pytest.raises(GatewayError, match=cause):
        literal_bits(text, 8)
