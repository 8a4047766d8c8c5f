import json

from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.hdl import types
from hdl_gateway.hdl.logic import LOGIC_VALUES, format_bits, from_number, to_number


@given(st.integers(2, 200).flatmap(lambda n: st.tuples(st.just(n), st.integers(0, 2**n - 1))))
def test_every_radix_agrees_with_python(sized):
    width, number = sized
    bits = from_number(number, width)
    assert int(format_bits(bits, "hexadecimal"), 16) == int(format_bits(bits, "octal"), 8) == number
    assert int(format_bits(bits, "unsigned")) == number
    assert from_number(int(format_bits(bits, "decimal")), width) == bits


@given(st.text(LOGIC_VALUES, max_size=9), st.sampled_from("UXZW-"), st.text("01", max_size=9))
def test_an_unknown_bit_never_gives_a_number(before, unknown, after):
    bits = before + unknown + after
    assert to_number(bits) is None
    for radix in ("decimal", "unsigned", "octal", "hexadecimal"):
        assert set(format_bits(bits, radix)) & set("UXZW-")


def test_a_type_survives_json():
    memory = types.Array("mem", types.Array("word", types.STD_LOGIC, 7, 0, True), 0, 3, False)
    kind = types.Record("r", (("m", memory), ("t", types.Physical("time")), ("x", types.Real("x"))))
    assert types.from_json(json.loads(json.dumps(types.to_json(kind)))) == kind
