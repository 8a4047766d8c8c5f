"""Telling code from comments and literals in VHDL text, so that patterns can be searched for."""

import re

# In `character'('a')`, the first quote starts no literal.
NOT_CODE = re.compile(
    r"""--[^\n\r\v\f]*|/\*.*?(?:\*/|\Z)|"[^"\n\r]*"|'[^\n]'(?!.')|\\[^\\\n]*\\""", re.DOTALL
)


_NOT_LINE_END = re.compile(r"[^\n\r]")


def blank(match: re.Match[str]) -> str:
    """For `re.sub`: as many blanks, on as many lines."""
    return _NOT_LINE_END.sub(" ", match[0])


def bare_code(text: str) -> str:
    """With blanks for comments, literals and extended identifiers, and all else in its place."""
    return NOT_CODE.sub(blank, text)
