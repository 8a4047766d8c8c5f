"""VCC frames: bytes in, frames out, for both ends of the link. No I/O.

A frame is a type letter, a blank, the body's length in bytes as 8 hex digits, and the body:
`t 00000010 37 {wave add *}`. The braces only delimit the text: nothing inside is escaped.
"""

import re
from dataclasses import dataclass
from enum import StrEnum

from hdl_gateway.core.errors import UnreachableError

HEADER_BYTES = 10
MAX_BODY_BYTES = 64 * 2**20
EVENTS = ("vDesignStateChange", "vTimeChange", "vHierarchyChange")

_HEADER = re.compile(rb"([trxsq]) ([0-9a-fA-F]{8})")
_NUMBER = re.compile(r" *([0-9]{1,18})(?: +|\Z|(?=\{))")


class Kind(StrEnum):
    COMMAND = "t"
    RESULT = "r"
    ERROR = "x"
    EVENT = "s"
    QUIT = "q"


class ProtocolError(UnreachableError):
    """The peer broke the framing, so the connection cannot go on."""


@dataclass(frozen=True, slots=True)
class Frame:
    kind: Kind
    text: str = ""
    # A reply repeats its command's number. Events and the quit frame have none.
    number: int | None = None


def encode(frame: Frame) -> bytes:
    if frame.kind is Kind.QUIT:
        return b"q 00000000"
    number = "" if frame.number is None else f" {frame.number}"
    body = f"{number} {{{frame.text}}}".encode(errors="replace")
    return b"%s %08x%s" % (frame.kind.encode(), len(body), body)


class FrameDecoder:
    def __init__(self, max_body_bytes: int = MAX_BODY_BYTES) -> None:
        self._max_body_bytes = max_body_bytes
        self._buffer = bytearray()

    @property
    def is_mid_frame(self) -> bool:
        return bool(self._buffer)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_frame(self) -> Frame | None:
        """The next whole frame, or None until more bytes are fed."""
        if len(self._buffer) < HEADER_BYTES:
            return None
        header = bytes(self._buffer[:HEADER_BYTES])
        if not (match := _HEADER.fullmatch(header)):
            raise ProtocolError(f"The peer does not speak VCC: it sent {header!r}.")
        length = int(match[2], 16)
        if length > self._max_body_bytes:
            raise ProtocolError(
                f"The peer announced a frame of {length} bytes; "
                f"the limit is {self._max_body_bytes}."
            )
        end = HEADER_BYTES + length
        if len(self._buffer) < end:
            return None
        body = self._buffer[HEADER_BYTES:end].decode(errors="replace")
        del self._buffer[:end]
        return _frame(Kind(match[1].decode()), body)


def _frame(kind: Kind, body: str) -> Frame:
    number = None
    if kind not in (Kind.EVENT, Kind.QUIT):
        if not (match := _NUMBER.match(body)):
            raise ProtocolError(f"A VCC frame has no message number: {body[:80]!r}.")
        number, body = int(match[1]), body[match.end() :]
    text = body.strip(" \r\n\0")
    if not text.startswith("{"):
        return Frame(kind, text, number)
    if not text[1:].endswith("}"):
        raise ProtocolError(f"A VCC frame's text is not closed: {text[-80:]!r}.")
    return Frame(kind, text[1:-1], number)
