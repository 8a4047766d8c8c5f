"""Changes to a source that leave every line at its number, so that messages still fit it."""

from collections.abc import Iterable
from typing import NamedTuple

from hdl_gateway.vhdl.source import LINE_END, Span


class Edit(NamedTuple):
    span: Span
    # Without line ends; see `source.on_one_line`. Those of the span follow it.
    text: str


def insertion(offset: int, text: str) -> Edit:
    return Edit(Span(offset, offset), text)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    r"""Spans are those of `text`. Insertions at one offset keep their order.

    >>> apply_edits("a := 1 +\n 2;", [Edit(Span(5, 11), "3"), insertion(0, "l: ")])
    'l: a := 3\n;'
    """
    pieces, done = [], 0
    for span, new in sorted(edits, key=lambda edit: edit.span):
        if not done <= span.start <= span.end <= len(text):
            raise ValueError(f"The edit at {span} overlaps another, or lies outside the text.")
        if LINE_END.search(new) or any(text[max(0, at - 1) : at + 1] == "\r\n" for at in span):
            raise ValueError(f"The edit at {span} would add a line.")
        # The blanks keep a CR and an LF from joining into one line end.
        ends = ["\r " if end == "\r" else end for end in LINE_END.findall(span.of(text))]
        pieces += [text[done : span.start], new or " " * (span.start < span.end), *ends]
        done = span.end
    return "".join([*pieces, text[done:]])
