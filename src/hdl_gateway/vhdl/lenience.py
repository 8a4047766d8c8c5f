"""Respellings that let GHDL read what other tools accept. Each keeps every line where it is.

They work on lexemes alone: the text is not yet valid, and they run at every compilation.
"""

import re
from collections.abc import Callable, Collection
from functools import lru_cache

from hdl_gateway.vhdl.outline import Outline, outline
from hdl_gateway.vhdl.source import NOT_CODE, blank
from hdl_gateway.vhdl.syntax import Syntax

# Free names in VHDL-93 that VHDL-2008 reserves.
RESERVED_SINCE_93 = frozenset({
    "assume", "assume_guarantee", "context", "cover", "default", "fairness", "force", "inherit",
    "parameter", "property", "protected", "release", "restrict", "restrict_guarantee",
    "sequence", "strong", "vmode", "vprop", "vunit",
})  # fmt: skip
_WORD = re.compile(rf"{NOT_CODE.pattern}|\w+", re.DOTALL)
_LAX = re.compile(
    rf"{NOT_CODE.pattern}|\b(?P<number>[0-9][0-9_]*)(?P<unit>[fpnum]s|sec)\b"
    r"|\b(?:library|use)\s+(?P<library>\w+)[\w.]*\s*;",
    re.IGNORECASE | re.DOTALL,
)
# UTF-8 uses these bytes, which VHDL takes for control characters.
_CONTROL = re.compile(r"[\x80-\x9f]")
_PSL_COMMENT = re.compile(r"(--[ \t]*)psl\b", re.IGNORECASE)


def without_psl(text: str) -> str:
    """With each `-- psl` an ordinary comment."""
    return NOT_CODE.sub(
        lambda each: _PSL_COMMENT.sub(r"\1   ", each[0], 1) if each[0][0] == "-" else each[0], text
    )


def relax(text: str, absent_libraries: Collection[str] = ()) -> str:
    """Mends `10ns` and UTF-8 strings, and drops the clauses that name an absent library."""

    def mend(match: re.Match[str]) -> str:
        if match[0][0] == '"' and _CONTROL.search(match[0]):
            spelt = _CONTROL.sub(lambda each: f'" & character\'val({ord(each[0])}) & "', match[0])
            return f"({spelt})"
        if match["unit"]:
            return f"{match['number']} {match['unit']}"
        is_absent = (match["library"] or "").lower() in absent_libraries
        return blank(match) if is_absent else match[0]

    return _LAX.sub(mend, text)


def escape_identifiers(text: str) -> str:
    """VHDL-93 source, with the names that VHDL-2008 reserves written as extended identifiers."""
    return _respelling_reserved(text, lambda word: f"\\{word}\\")


def unescape_identifier(name: str) -> str:
    return name[1:-1] if name[:1] == "\\" and name[1:-1] in RESERVED_SINCE_93 else name


@lru_cache(maxsize=128)
def outline_in_any_standard(text: str) -> Outline:
    """The grammar is VHDL-2008's, so a text that it rejects is also tried as VHDL-93."""
    if not (found := outline(text)).has_error:
        return found
    # Each word keeps its length, so the tree fits the real text, from which names are then read.
    masked = Syntax(_respelling_reserved(text, lambda word: f"j{word[1:]}"))
    masked.text = text
    return found if masked.root.has_error else Outline(masked)


def _respelling_reserved(text: str, respell: Callable[[str], str]) -> str:
    def each_word(match: re.Match[str]) -> str:
        return respell(word) if (word := match[0].lower()) in RESERVED_SINCE_93 else match[0]

    return _WORD.sub(each_word, text)
