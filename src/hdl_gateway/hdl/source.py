"""Telling code from comments and literals in VHDL text, so that patterns can be searched for."""

import re

# In `character'('a')`, the first quote starts no literal.
NOT_CODE = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|'[^\n]'(?!.')|\\[^\\\n]*\\""", re.DOTALL
)


def blank(match: re.Match[str]) -> str:
    """For `re.sub`: as many blanks, on as many lines."""
    return "\n".join(" " * len(line) for line in match[0].split("\n"))


def bare_code(text: str) -> str:
    """With blanks for comments, literals and extended identifiers, and all else in its place."""
    return NOT_CODE.sub(blank, text)
