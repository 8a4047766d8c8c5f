"""The text of a VHDL file, and which of it is code rather than comment or literal."""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

# In `character'('a')`, the first quote starts no literal.
NOT_CODE = re.compile(
    r"""--[^\n\r\v\f]*|/\*.*?(?:\*/|\Z)|"[^"\n\r]*"|'[^\n]'(?!.')|\\[^\\\n]*\\""", re.DOTALL
)
LINE_END = re.compile(r"\r\n?|\n")
_DIRECTIVES = ("psl", "pragma", "synthesis", "synopsys", "vunit")
_NOT_LINE_END = re.compile(r"[^\n\r]")


class Span(NamedTuple):
    """A part of a text, by the offsets of its characters."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


def decode(content: bytes) -> str:
    r"""Latin-1, as VHDL is, which keeps every other byte; no BOM; lines that end in `\n`.

    >>> decode(b"\xef\xbb\xbfa\r\nb\r\xe9")
    'a\nb\né'
    """
    content = content.removeprefix(codecs.BOM_UTF8)
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode("latin-1")


def encode(text: str) -> bytes:
    return text.encode("latin-1")


def readable(text: str) -> str:
    """For a reply: as UTF-8, if that is what the file was written in."""
    try:
        return encode(text).decode()
    except UnicodeError:
        return text


def line_at(text: str, offset: int) -> int:
    return len(LINE_END.findall(text, 0, offset)) + 1


def blanked(text: str, spans: Iterable[Span]) -> str:
    """With blanks for these, which come in order, and all else in its place."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], _NOT_LINE_END.sub(" ", text[max(start, done) : end])]
        done = end
    return "".join([*pieces, text[done:]])


def blank(match: re.Match[str]) -> str:
    """For `re.sub`: as many blanks, on as many lines."""
    text = match[0]
    return _NOT_LINE_END.sub(" ", text) if "\n" in text or "\r" in text else " " * len(text)


def bare_code(text: str) -> str:
    """With blanks for comments, literals and extended identifiers, and all else in its place."""
    return NOT_CODE.sub(blank, text)


def without_comments(text: str) -> str:
    """With blanks for comments, and all else in its place."""
    return NOT_CODE.sub(lambda each: blank(each) if each[0][0] in "-/" else each[0], text)


def on_one_line(code: str) -> str:
    r"""The same code with no comment and no line end.

    >>> on_one_line('f(a, -- first\n  "  --")')
    'f(a, "  --")'
    """
    return " ".join(filter(None, map(str.strip, LINE_END.split(without_comments(code)))))


def comparable(vhdl: str) -> str:
    """Two texts with the same words in this are the same code. Comments go, but all stay if one is
    a directive, as PSL goes on in the comments that follow."""
    comments = (each[2:] for each in NOT_CODE.findall(vhdl) if each[0] in "-/")
    has_directive = any(each.lstrip().lower().startswith(_DIRECTIVES) for each in comments)

    def replace(match: re.Match[str]) -> str:
        if match[0][0] not in "-/":
            # Blanks count in a literal.
            return match[0].replace(" ", "\0")
        return f"{match[0]} \0" if has_directive else " "

    return NOT_CODE.sub(replace, vhdl)
