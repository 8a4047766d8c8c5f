import tkinter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.vcc.tcl import command, quote, split_list
from tests.vcc.interpreter import real_tcl

SPECIAL = st.sampled_from('{}\\ \n\t"$[];#*x7uµ€')
WORDS = st.lists(st.text(SPECIAL | st.characters(min_codepoint=1, max_codepoint=0xD7FF)))


def items_by_tcl(text):
    tcl = real_tcl()
    tcl.setvar("items", text)
    return [tcl.eval(f"lindex $items {n}") for n in range(int(tcl.eval("llength $items")))]


@given(WORDS)
def test_quoted_words_reach_tcl_unchanged(words):
    assert items_by_tcl(real_tcl().eval(command("list", *words))) == words


@given(WORDS)
def test_a_command_stays_whole_inside_brackets_and_a_frames_braces(words):
    tcl = command("list", *words)
    assert items_by_tcl(f"7 {{{tcl}}}") == ["7", tcl]
    assert items_by_tcl(real_tcl().eval(f"lindex [list [{tcl}]] 0")) == words


@given(WORDS)
def test_splits_what_tcl_joined(words):
    assert split_list(real_tcl().eval(command("list", *words))) == words


@given(st.text(SPECIAL, max_size=12))
def test_agrees_with_tcl_on_what_is_a_list(text):
    try:
        expected = items_by_tcl(text)
    except tkinter.TclError:
        with pytest.raises(GatewayError, match="Expected a Tcl list"):
            split_list(text)
    else:
        assert split_list(text) == expected


@pytest.mark.parametrize(
    ("text", "word"),
    [("tb.a(3)", "tb.a(3)"), ("", "{}"), ("8 ns", "{8 ns}"), ("[exec x]", "{[exec x]}")],
)
def test_common_words_stay_readable(text, word):
    assert quote(text) == word
