import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.vcc.protocol import Frame, FrameDecoder, Kind, ProtocolError, encode

AWKWARD = st.text(st.sampled_from('{}\\ \n\r\0"$[]aµ€😀') | st.characters(codec="utf-8"))
FRAMES = (
    st.builds(
        Frame,
        st.sampled_from([Kind.COMMAND, Kind.RESULT, Kind.ERROR]),
        AWKWARD,
        st.integers(0, 10**17),
    )
    | st.builds(Frame, st.just(Kind.EVENT), AWKWARD)
    | st.just(Frame(Kind.QUIT))
)
SENT_AS_IS = [
    (b"t 00000010 37 {wave add *}", Frame(Kind.COMMAND, "wave add *", 37)),
    (b"s 00000014 {vTimeChange 250ns}", Frame(Kind.EVENT, "vTimeChange 250ns")),
    (b"s 0000001c {vHierarchyChange t.m.cntl}", Frame(Kind.EVENT, "vHierarchyChange t.m.cntl")),
    (b"q 00000000", Frame(Kind.QUIT)),
    (b"r 00000005 4 {}", Frame(Kind.RESULT, "", 4)),
    (
        b"r 00000022 5 {{8 ns} {0       } .div_tb 0 0}",
        Frame(Kind.RESULT, "{8 ns} {0       } .div_tb 0 0", 5),
    ),
    (b"x 0000000a 6 {1 \xc2\xb5s}", Frame(Kind.ERROR, "1 µs", 6)),
]
ALSO_ACCEPTED = [
    (b"r 0000000A 7 {FALSE}", Frame(Kind.RESULT, "FALSE", 7)),
    (b"r 0000000d 7    {FALSE}", Frame(Kind.RESULT, "FALSE", 7)),
]


def drain(decoder):
    return list(iter(decoder.next_frame, None))


@pytest.mark.parametrize(("wire", "frame"), SENT_AS_IS)
def test_encodes_the_known_bytes(wire, frame):
    assert encode(frame) == wire


@pytest.mark.parametrize(("wire", "frame"), SENT_AS_IS + ALSO_ACCEPTED)
def test_decodes_a_byte_at_a_time(wire, frame):
    decoder = FrameDecoder()
    for byte in wire[:-1]:
        decoder.feed(bytes([byte]))
        assert decoder.next_frame() is None
        assert decoder.is_mid_frame
    decoder.feed(wire[-1:])
    assert drain(decoder) == [frame]
    assert not decoder.is_mid_frame


@given(st.lists(FRAMES, max_size=5), st.integers(1, 40))
def test_any_text_survives_any_chunking(frames, size):
    wire = b"".join(map(encode, frames))
    decoder, received = FrameDecoder(), []
    for start in range(0, len(wire), size):
        decoder.feed(wire[start : start + size])
        received += drain(decoder)
    assert received == frames


@given(st.sampled_from("trxsq"), st.binary(max_size=40))
def test_any_body_is_a_frame_or_a_protocol_error(letter, body):
    decoder = FrameDecoder()
    decoder.feed(b"%s %08x%s" % (letter.encode(), len(body), body))
    try:
        outcome = decoder.next_frame().kind
    except ProtocolError as error:
        outcome = str(error)
    assert outcome == letter or "no message number" in outcome or "not closed" in outcome


def test_refuses_a_reply_that_was_cut_and_filled_up_with_other_bytes():
    decoder = FrameDecoder()
    decoder.feed(b"r 00000010 7 {12q 00000000")
    with pytest.raises(ProtocolError, match="not closed"):
        decoder.next_frame()


@pytest.mark.parametrize("wire", [b"HTTP/1.1 400", b"z 00000000", b"r -0000001", b"r 0000_001"])
def test_refuses_another_protocol(wire):
    decoder = FrameDecoder()
    decoder.feed(wire)
    with pytest.raises(ProtocolError, match="does not speak VCC"):
        decoder.next_frame()


def test_refuses_an_oversized_frame_from_its_header_alone():
    decoder = FrameDecoder(max_body_bytes=16)
    decoder.feed(b"r 00000011")
    with pytest.raises(ProtocolError, match="17 bytes; the limit is 16"):
        decoder.next_frame()
