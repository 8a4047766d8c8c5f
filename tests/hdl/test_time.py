import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.time import MAX_TIME, NS, format_time, parse_time


@pytest.mark.parametrize(
    ("text", "time"),
    [("100ns", 100 * NS), (" 8 US ", 8000 * NS), ("0.1 ns", 100_000), ("1e3ps", NS), ("0", 0)],
)
def test_spellings(text, time):
    assert parse_time(text) == time


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("100", "has no unit"),
        ("-1 ns", "is not a time"),
        ("1 parsec", "is not a time"),
        ("1,5 ns", "is not a time"),
        ("0.5 fs", "finer than 1 fs"),
        ("3 hr", "past the end"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(GatewayError, match=cause):
        parse_time(text)


@given(st.integers(0, MAX_TIME))
def test_text_is_exact(time):
    assert parse_time(format_time(time)) == time
