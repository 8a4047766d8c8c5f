from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.paths import format_path
from hdl_gateway.hdl.time import NS
from hdl_gateway.hdl.types import type_text
from hdl_gateway.hdl.values.formatting import format_value
from hdl_gateway.waves.history import Budget
from hdl_gateway.waves.signals import whole
from tests.waves.recordings import intervals, opened, values, vcd

COUNTER = vcd(
    ["wire 1 ! clk", "wire 4 !a count [3:0]"],
    "#0\n$dumpvars\n0!\nb0 !a\n$end\n#95\n1!\nb1 !a\n#100\n0!\nb1010 !a\n#1000\nb11 !a\n1!\n",
)
# Each can be mistaken for something else: a value, a time, a keyword, or another code.
CODES = ["!", "b", "r", "#", "#1", "$", "0", "b1", "!!", "a_very_long_code_1", "a_very_long_code_2"]


@st.composite
def dumps(draw):
    """A VCD's text, its widths, and the bits of each variable at each time."""
    codes = draw(st.lists(st.sampled_from(CODES), min_size=1, max_size=5, unique=True))
    widths = [draw(st.sampled_from([1, 1, 3, 9, 70])) for _ in codes]
    gaps = st.sampled_from(["\n", "\n", " ", "\r\n", "\t\n "])
    body, now, present, expected = "", 0, ["X" * width for width in widths], {}
    for _ in range(draw(st.integers(1, 8))):
        body += f"#{now}{draw(gaps)}"
        if draw(st.integers(0, 5)) == 0:
            body += "$comment b1\n#5\n 1! $end\n"
        for n in draw(st.lists(st.integers(0, len(codes) - 1), max_size=4)):
            bits = draw(st.text("0101xzUWLH-", min_size=1, max_size=widths[n]))
            is_joined = len(bits) == 1 and draw(st.booleans())
            body += (bits if is_joined else f"b{bits}{draw(gaps)}") + codes[n] + draw(gaps)
            present[n] = bits.upper().rjust(widths[n], "0" if bits[0] == "1" else bits[0].upper())
        expected[now] = list(present)
        now += draw(st.sampled_from([0, 1, 7, 99_999_999, 10**17]))
    names = [f"wire {widths[n]} {code} v{n}" for n, code in enumerate(codes)]
    return vcd(names, body, "1 fs"), expected


@given(dumps(), st.sampled_from([1, 20, 2**20]), st.data())
def test_any_layout_reads_back_in_pieces_of_any_size(tmp_path_factory, dump, piece_bytes, data):
    text, expected = dump
    path = tmp_path_factory.getbasetemp() / "layout.vcd"
    path.write_bytes(text.encode())
    with (
        patch("hdl_gateway.waves.formats.dumps.vcd.PIECE_BYTES", piece_bytes),
        opened(path) as source,
    ):
        assert (source.span.end, source.span.partial) == (max(expected), "")
        for time, bits in expected.items():
            assert values(source, f"{time} fs", "*", radix="binary") == bits
        time = data.draw(st.sampled_from(list(expected)))
        parts = source.file.read(
            [whole(each) for each in source.file.signals], time, time, Budget()
        )
        assert [format_value(h.type, h.at(time), "binary") for h in parts] == expected[time]


def test_a_file_cut_anywhere_gives_true_values_or_an_error(tmp_path):
    truth = {0: ["0", "0"], 95: ["1", "1"], 100: ["0", "10"], 1000: ["1", "3"]}
    path, opened_count = tmp_path / "cut.vcd", 0
    for length in range(len(COUNTER)):
        # A cut between two lines leaves a sound file, which no reader can tell from a whole one.
        if "\n" in COUNTER[length - 1 : length + 1] and length > COUNTER.index("#0"):
            continue
        path.write_text(COUNTER[:length])
        try:
            with opened(path) as source:
                span = source.span
                found = values(source, f"{span.end} fs", "clk", "count", radix="unsigned")
        except GatewayError:
            assert length <= COUNTER.index("#95")
            continue
        opened_count += 1
        assert span.partial
        assert found == truth[max(time for time in truth if time * NS <= span.end)]
    assert opened_count > 20


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " ").encode(),
        lambda text: text.replace("\n", "\0\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("#1000\nb11 !a\n1!\n", "#1000\n1!\nb11 !a").encode(),
        lambda text: ("$comment Größe $end\n" + text).encode("latin-1"),
        lambda text: text.replace("count", "COUNT").replace("\nb", "\nB").encode(),
    ],
)
def test_a_file_as_users_save_it_reads_like_a_clean_one(open_text, save):
    source = open_text(save(COUNTER))
    assert intervals(source, "unsigned(tb.count) > 2") == [(100, 1000)]
    assert not source.span.partial


@pytest.mark.parametrize(
    ("contents", "wording"),
    [
        ("", "is empty"),
        ("time,clk\n0,1\n", "not a GHW, FST or VCD file"),
        (COUNTER.encode("utf-16"), "save a VCD as ASCII or UTF-8"),
        (COUNTER[:60], r"ends before \$enddefinitions"),
        (COUNTER[: COUNTER.index("#0")], "holds no values"),
        (COUNTER.replace("clk $end", "clk"), "line 3 is not of the form"),
        (COUNTER.replace("1 ns", "1 parsec"), "time scale '1 parsec'"),
        (COUNTER.replace("wire 4", "wire 99999999999"), "the limit is 1048576"),
        (COUNTER.replace("#100\n", "#10\n"), "times run backwards"),
        (COUNTER.replace("#95", "#9,5"), "'#9,5' in place of a number"),
        (COUNTER.replace("#100\n", "#10000000000000\n"), "times run backwards"),
        (COUNTER.replace("b1010", "r10"), "'r10' in place of a value of 4 bits"),
        (vcd(["real 64 ! count"], "#0 b101 !\n#1\n"), "'b101' in place of a real"),
        ("$timezero soon $end " + COUNTER, "timezero 'soon' is not a whole number"),
        (vcd(["port 1 <0 count"], "#0\npD 6 0 <0\n"), "extended VCD"),
        (vcd(["port [3:0] <0 count"], "#0\npDDUU 6666 0000 <0\n"), "extended VCD"),
        (vcd(["port 1 ! count"], "#0\npD 6 0 !\n"), "extended VCD"),
        (COUNTER.replace("b1010", "b11010"), "'b11010' in place of a value of 4 bits"),
        (COUNTER.replace("b1010", "b1210"), "'2' is not a logic value"),
        (COUNTER.replace("#95", "Error: disk full\n#95"), "'Error:' in place of a time"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(open_text, contents, wording):
    with pytest.raises(GatewayError, match=wording):
        intervals(open_text(contents), "count = 1")


def names(source):
    return {format_path(each.path): type_text(each.type) for each in source.file.signals}


def test_a_vector_stored_bit_by_bit_is_one_signal(open_text):
    bits = ["wire 1 a bus [2]", "wire 1 b bus [1]", "wire 1 c bus [0]"]
    source = open_text(vcd(bits, "#0\n1a\n0b\n0c\n#5\n1c\n1b\n#9\n"))
    assert names(source) == {"tb.bus": "vector(2 downto 0)"}
    assert values(source, "0", "bus", "bus[2]", "bus(1 downto 0)") == ["0x4", "1", "0x0"]
    assert intervals(source, "bus = 7") == [(5, 9)]


def test_records_arrays_and_attributes_give_vhdl_types(open_text):
    declarations = [
        *("$scope vhdl_record r $end", "string 0 s state", "integer 32 n count", "$upscope $end"),
        *("string 0 a names(0)", "string 0 b names(1)", "real 64 g gain"),
        *("$attrbegin misc 02 SIGNED 1033 $end", "wire 4 v level[0:3]"),
        "$attrbegin misc 07 mode_t 2 OFF ON 00 11 1 $end",
        *("$attrbegin misc 07 1 $end", "wire 2 m mode"),
    ]
    body = f"#0 sidle s b{'1' * 32} n sa\\040b a sc b b1100 v b11 m\n#4 sbusy s r-2.5 g b1 m bx n\n"
    source = open_text(vcd(declarations, body))
    assert values(source, "0", "*") == [
        *("(state => idle, count => -1)", "(a b, c)", "X", "-4", "on"),
    ]
    assert values(source, "4 ns", "r", "gain", "mode") == [
        "(state => busy, count => X)",
        "-2.5",
        "1",
    ]
    assert intervals(source, "r.state = IDLE and r.count < 0 and is_x(gain)") == [(0, 4)]


def test_names_that_vhdl_would_confuse_stay_apart(open_text):
    declarations = [
        "wire 1 a q",
        "wire 1 b Q",
        "wire 2 c d [3:2]",
        "wire 2 d d [1:0]",
        "wire 1 e \\a+b",
    ]
    source = open_text(vcd(declarations, "#0 0a 1b b10 c b01 d 1e\n"))
    assert values(source, "0", "\\q\\", "\\Q\\", "d[3:2]", "\\a+b\\") == ["0", "1", "0x2", "1"]
    with pytest.raises(GatewayError, match=r"no signal tb.q. Near names: .*tb.\\q\\"):
        values(source, "0", "tb.q")


def test_a_dump_that_starts_late_has_no_earlier_values(open_text):
    source = open_text(vcd(["wire 1 ! a", "wire 1 ? b"], "#5\n1!\n#7\n0?\n", "10 ps"))
    assert intervals(source, "is_x(b) and a") == [(0.05, 0.07)]
    with pytest.raises(GatewayError, match="runs from 50 ps to 70 ps"):
        values(source, "0", "a")
