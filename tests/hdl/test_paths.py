from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.paths import Index, Slice, format_path, parse_path, readings

names = st.from_regex(r"[a-z][a-z0-9_]{0,5}|\\[A-Za-z ./]{1,5}\\", fullmatch=True)
numbers = st.integers(-99, 99)
steps = names | st.builds(Index, numbers) | st.builds(Slice, numbers, numbers)


@pytest.mark.parametrize("text", ["sim.tb.u.s", "TB.U.S", "/tb/u/s", "sim:/tb/u/s", ".tb.u.s"])
def test_spellings(text):
    assert readings(parse_path(text))[-1] == ("tb", "u", "s")


@pytest.mark.parametrize("text", ["", "a..b", "a b", "(1)", "a(1", "a([exec x])", "a." * 3000])
def test_refusals(text):
    with pytest.raises(GatewayError, match="is not a signal path"):
        parse_path(text)


@given(names, st.lists(steps, max_size=5), st.sampled_from("./"))
def test_a_formatted_path_reads_back(first, rest, separator):
    assert parse_path(format_path((first, *rest), separator)) == (first, *rest)


@given(st.text("ab1./()[]:\\ ,'*", max_size=12))
def test_any_text_is_refused_or_has_one_spelling(text):
    path = None
    with suppress(GatewayError):
        path = parse_path(text)
    assert path is None or parse_path("/" + format_path(path)) == path
