"""Values and edges that are easily taken for others."""

import pytest

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.waves.questions import (
    Diff,
    MeasureLatency,
    MeasureSignal,
)
from tests.waves.recordings import intervals, opened, record, reply_to, values, vcd

TEXT = ["string 0 ! s"]


@pytest.fixture(scope="module")
def hidden(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hidden")
    with (
        opened(record("hidden", folder / "run.ghw")) as ghw,
        opened(record("hidden", folder / "run.fst")) as fst,
    ):
        yield ghw, fst


def test_letter_case_counts_in_text(open_text, hidden):
    source = open_text(vcd(TEXT, "#0\nsA !\n#2\nsa !\n#4\ns'z' !\n#6\nsHello !\n#9\n"))
    assert intervals(source, "s = 'A'") == intervals(source, "s = A") == [(0, 2)]
    assert intervals(source, "s = 'Z'") == intervals(source, 's = "hello"') == []
    assert intervals(source, "s = hello") == [(6, 9)]
    assert intervals(hidden[0], r"mode = \Run\ ") == [(0, 5)]
    pair = (open_text(vcd(TEXT, f"#0\ns{word} !\n#9\n")) for word in ("Hello", "hELLO"))
    assert reply_to(Diff(), *pair)["diverges"]


@pytest.mark.parametrize(("writer", "expected"), [("nvc 1.13", "Ã©"), ("Icarus", "é")])
def test_the_text_of_vhdl_is_latin_1(open_text, writer, expected):
    body = "#0\ns3\\260C !\n#2\ns\\303\\251 !\n#9\n"
    source = open_text(f"$version {writer} $end\n" + vcd(TEXT, body))
    assert values(source, "0", "s") + values(source, "2 ns", "s") == ["3°C", expected]


def test_a_boolean_vector_is_the_same_in_each_format(hidden):
    for pair in (hidden, hidden[::-1]):
        assert reply_to(Diff(("flags",)), *pair)["diverges"] is False


def test_edges_within_a_time_step_are_told_of(hidden):
    ghw, fst = hidden
    assert reply_to(MeasureSignal("gated"), ghw)["clock_glitches"]["first"] == {
        "hidden.gated": "15 ns"
    }
    assert "clock_glitches" not in reply_to(MeasureSignal("clk"), ghw)
    assert "no delta cycles" in reply_to(MeasureSignal("gated"), fst)["unseen"]


def test_negations_do_not_change_what_an_edge_samples(hidden):
    plain = intervals(hidden[0], "rising_edge(clk) and en")
    assert plain == [(15, 15), (35, 35)]
    assert intervals(hidden[0], "not (not rising_edge(clk) or not en)") == plain
    assert intervals(hidden[0], "not (not (rising_edge(clk) and en) or is_x(en))") == plain


def test_a_narrow_integer_has_no_known_sign(open_text):
    source = open_text(vcd(["integer 8 ! n"], "#0\nb11001000 !\n#9\n"))
    assert values(source, "0", "n") == ["0xC8"]
    assert intervals(source, "n = 200") == [(0, 9)]
    with pytest.raises(GatewayError, match="whether n is signed"):
        intervals(source, "n > 100")


def test_no_period_or_pulse_spans_an_unknown_stretch(open_text):
    changes = zip((0, 5, 10, 12, 27, 30, 35, 40, 45), "010x10101", strict=True)
    body = "".join(f"#{time}\n{bit}!\n" for time, bit in changes) + "#50\n"
    reply = reply_to(MeasureSignal("clk"), open_text(vcd(["wire 1 ! clk"], body)))
    assert (reply["period"]["max"], reply["frequency_hz"], reply["duty"]) == ("10 ns", 1e8, 0.5)
    assert reply["high_pulse"]["min"] == reply["low_pulse"]["min"] == "5 ns"


def test_a_latency_over_an_unknown_stretch_says_so(open_text):
    body = "#0\n0!\n0?\n#5\n1!\n#12\nx!\nx?\n#27\n1!\n0?\n#35\n1?\n#40\n"
    source = open_text(vcd(["wire 1 ! req", "wire 1 ? ack"], body))
    reply = reply_to(MeasureLatency("req", "ack"), source)
    assert reply["unknown_from"]["first"] == {"req": "12 ns", "ack": "12 ns"}


@pytest.mark.parametrize("condition", ["data = X", "data /= z", "state = done"])
def test_a_word_that_may_be_a_signal_or_a_value_is_refused(open_text, condition):
    declarations = [
        "wire 2 ! data",
        "wire 2 ? x",
        "wire 2 % z",
        "string 0 & state",
        "string 0 * done",
    ]
    source = open_text(vcd(declarations, "#0\nb00 !\nb00 ?\nb00 %\nsidle &\nsidle *\n#9\n"))
    with pytest.raises(GatewayError, match="both a signal and a value"):
        intervals(source, condition)


def test_quantities_in_text_are_compared_by_value_or_refused(open_text):
    declarations = ["$attrbegin misc 02 TIME 1024 $end", "string 0 ! t", "string 0 ? u"]
    body = "#0\ns0\\040HR !\ns2\\040V ?\n#4\ns50\\040NS !\ns300\\040MV ?\n#9\n"
    source = open_text(vcd(declarations, body))
    assert intervals(source, "t = 0 ns") == [(0, 4)]
    assert intervals(source, "t > 1 ps") == intervals(source, "u = 300 mv") == [(4, 9)]
    with pytest.raises(GatewayError, match="sizes of its units"):
        intervals(source, "u = 2000 mv")


def test_a_pattern_without_matches_does_not_claim_to_name_what_is_left_out(zoo):
    with opened(zoo / "zoo.vcd") as source, pytest.raises(GatewayError, match="No recorded signal"):
        values(source, "0", "*.nothing")
