import pytest

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.values.literals import literal_bits, literal_integer


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("4'shF", "11111111"),
        ("4'sd15", "11111111"),
        ("4'hF", "00001111"),
        ("4'bz", "0000ZZZZ"),
        ("4'sbz", "ZZZZZZZZ"),
        ("'bz", "ZZZZZZZZ"),
        ("-4'd2", "11111110"),
        ("-16#3", "11111101"),
        ("2#-0000011", "-0000011"),
    ],
)
def test_a_literal_is_extended_as_in_verilog(text, bits):
    assert literal_bits(text, 8) == bits


@pytest.mark.parametrize("text", ["4'hFF", "4'd16", "16#-3", "2#-11", "9999999999'h0"])
def test_a_literal_that_overflows_or_has_two_meanings_is_refused(text):
    with pytest.raises(GatewayError, match=r"fit in 4 bits|could be a sign|size of"):
        literal_bits(text, 8)


def test_a_signed_literal_is_a_negative_integer():
    assert [literal_integer(each) for each in ("4'shF", "4'hF", "-4'd2")] == [-1, 15, -2]
