"""What a format loses of a type gives the answer that GHW gives, or a refusal that says why."""

import pytest

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.waves.questions import (
    Diff,
    ListSignals,
    MeasureSignal,
)
from tests.waves.recordings import intervals, opened, record, reply_to, values, vcd

DUMPS = ["mcode.fst", "mcode.vcd", "llvm.fst"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The path of a recording, by its back end and format."""
    mcode, llvm = (tmp_path_factory.mktemp(each) for each in ("mcode", "llvm"))
    files = [record("lossy", mcode / f"mcode.{each}") for each in ("ghw", "fst", "vcd")]
    files.append(record("lossy", llvm / "llvm.fst", backend="llvm"))
    return {each.name: each for each in files}


def answer(path, condition):
    with opened(path) as source:
        try:
            return intervals(source, condition)
        except GatewayError as error:
            return str(error)


@pytest.mark.parametrize("name", DUMPS)
@pytest.mark.parametrize(
    "condition",
    [
        *("offset < 0", "offset > 3", 'offset >= x"10"', "offset < bound", "bound > offset"),
        *("size > 3", "size < offset", "size > bound", "ratio < -1.25", "ratio >= 1", "ratio = -2"),
        *("ratio = -1.25", "ratio > small", "heading = 's'", "heading = lost", "heading > 'n'"),
        *("tally = 9", "tally > 7", "gain > 2.0", "is_x(gain)"),
    ],
)
def test_a_condition_is_right_or_refused(runs, name, condition):
    truth, found = (answer(runs[each], condition) for each in ("mcode.ghw", name))
    assert isinstance(truth, list)
    if found != truth:
        hints = ("Write signed(", "as in sfixed(", "as GHW", "gives no order")
        assert any(hint in found for hint in hints), found


@pytest.mark.parametrize("name", DUMPS)
@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("signed(offset) < 0", [(10, 20)]),
        ("offset < -3", [(10, 20)]),
        ("offset = -9 and size = 247", [(10, 20)]),
        ("size > 200", [(10, 20)]),
        ("small > 50", [(10, 30)]),
        ("unsigned(size) > signed(offset)", [(10, 20)]),
        ("sfixed(ratio) < -1.25", [(10, 20)]),
        ("SFIXED(ratio) = -1.25", [(20, 30)]),
        ('ratio = x"EC"', [(20, 30)]),
    ],
)
def test_a_type_that_is_stated_or_does_not_matter_gives_an_answer(runs, name, condition, expected):
    assert answer(runs[name], condition) == expected


def test_a_floating_point_vector_is_no_whole_number(runs):
    assert "float32(8 downto -23) is no whole number" in answer(runs["mcode.ghw"], "mass > 2")
    assert answer(runs["mcode.ghw"], 'mass = x"3FC00000"') == [(0, 30)]


@pytest.mark.parametrize(
    ("signal", "wording"),
    [("gain", "no values of the real gain"), ("tally", "only one bit of the integer tally")],
)
def test_what_the_llvm_back_end_left_out_of_an_fst_is_refused(runs, signal, wording):
    with opened(runs["llvm.fst"]) as source:
        for ask in (
            lambda: values(source, "15 ns", signal),
            lambda: reply_to(MeasureSignal(signal), source),
            lambda: reply_to(Diff((signal,)), source, source),
        ):
            with pytest.raises(GatewayError, match=wording):
                ask()


def test_an_enumeration_without_literals_shows_its_positions(runs):
    with opened(runs["mcode.fst"]) as source, opened(runs["mcode.ghw"]) as truth:
        assert values(source, "10 ns", "heading") == ["val(1)"]
        assert intervals(source, "heading = 2") == [(20, 30)]
        assert not reply_to(Diff(), source, truth)["diverges"]


def test_extremes_that_depend_on_a_sign_need_a_radix(runs):
    with opened(runs["mcode.vcd"]) as source:
        reply = reply_to(MeasureSignal("offset"), source)
        assert "min" not in reply
        assert "radix decimal" in reply["note"]
        reply = reply_to(MeasureSignal("offset", "decimal"), source)
        assert (reply["min"], reply["max"]) == ("-9", "100")
        assert reply_to(MeasureSignal("small"), source)["max"] == "0x5A"


def test_what_a_vcd_leaves_out_is_named(runs):
    absent = {"total": 1, "signals": ["lossy.heading"]}
    with opened(runs["mcode.vcd"]) as source:
        assert reply_to(ListSignals(limit=1), source)["not_recorded"] == absent
        assert reply_to(Diff(), source, source)["not_recorded"] == absent


def test_systemverilog_integers_may_be_unsigned(open_text):
    source = open_text(vcd(["byte 8 ! b", "integer 32 ? n"], "#0 b11111111 ! b1 ?\n#5\n"))
    assert values(source, "0", "b", "n") == ["0xFF", "1"]
    with pytest.raises(GatewayError, match="whether b is signed"):
        intervals(source, "b > n")
    other = open_text(vcd(["integer 32 ! b"], "#0 b11111111 !\n#5\n"))
    with pytest.raises(GatewayError, match="may or may not be signed"):
        reply_to(Diff(), source, other)
