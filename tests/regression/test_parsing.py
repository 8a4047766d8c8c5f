import re

from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.regression.project.selection import matching
from hdl_gateway.regression.report.failures import Ending, read_failure
from hdl_gateway.regression.report.logs import tail
from hdl_gateway.regression.run.marking import mark_checks

VHDL = st.lists(
    st.sampled_from(
        ["check(", "check_equal (", "(", ")", ";", '"', "'", "--", "/*", "*/", "\n", "x"]
    )
).map("".join)
LOG_LINES = st.sampled_from(
    [
        "   5000000 fs - check   -   ERROR - wrong (tb.vhd:3)",
        "tb.vhd:1:2:@5ns:(assertion error): text",
        "core.vhd:1:2:@5ns:(report failure): Stop simulation on log level error",
        "ghdl:error: report failed",
        "ghdl:error: bound check failure at tb.vhd:3",
        "simulation finished @5ns",
        "simulation finished @5parsecs",
        "a.vhd:1:2:@99999999999999sec:(report note): late",
        '  File "run.py", line 3',
    ]
)


def in_a_process(declarations, statements):
    return (
        f"architecture a of e is begin process {declarations} begin {statements} end process; end;"
    )


@given(VHDL)
def test_marking_checks_only_adds_arguments(statements):
    text = in_a_process("", statements)
    marked = mark_checks(text, "tag")
    assert re.sub(r', line_num => \d+, file_name => "tag"', "", marked) == text


def test_only_calls_are_marked():
    statements = """
-- check(a);
s <= check(a) + 1; report "check(b);";
check_equal(c, ')',
  "a ) b");
check(d, line_num => 1);"""
    text = in_a_process("procedure check(a : bit);", statements)
    expected = text.replace('b");', 'b", line_num => 4, file_name => "tag");')
    assert mark_checks(text, "tag") == expected
    assert mark_checks(text, "tag", skipped_lines={5}) == text


@given(st.lists(LOG_LINES | st.text()), st.sampled_from([None, "post_check"]), st.integers(-1, 1))
def test_any_log_gives_a_bounded_failure(lines, hook, status):
    assert len(read_failure("\n".join(lines), Ending(status, hook)).message) < 1100


def test_vunits_log_is_read_under_another_simulator():
    log = "# 10000 ps - check - ERROR - Got 1.\n# ** Failure: Stop simulation on log level error\n"
    failure = read_failure(log, Ending())
    assert (failure.kind, failure.message, failure.time) == ("check", "Got 1.", 10_000_000)


@given(st.lists(st.text("abö ", max_size=5), min_size=1), st.integers(1, 5), st.integers(12, 40))
def test_a_tail_is_whole_last_lines(tmp_path_factory, lines, max_lines, max_bytes):
    path = tmp_path_factory.getbasetemp() / "tail.txt"
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    end = tail(path, max_lines, max_bytes)
    assert end.total_lines == len(lines)
    assert 1 <= len(end.lines) <= max_lines
    assert end.lines == lines[-len(end.lines) :]


def test_a_name_with_brackets_matches_itself():
    assert matching(["lib.tb.a[1]", "lib.tb.a1"], "lib.tb.a[1]") == ["lib.tb.a[1]"]
