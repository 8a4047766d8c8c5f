"""The few things that are read from VHDL text without compiling it."""

import re
from dataclasses import dataclass

from hdl_gateway.vhdl.source import NOT_CODE, bare_code

_PSL_COMMENT = re.compile(r"^([ \t]*)--([ \t]*)psl\b((?:.*\n[ \t]*--)*)", re.MULTILINE | re.I)
_UNIT = re.compile(
    r"\b(entity|package|context|configuration)\s+(?:body\s+)?(\w+)\s+(?:is|of)\b"
    r"|\b(architecture)\s+\w+\s+of\s+(\w+)|\b(vunit)\s+\w+\s*\(\s*(\w+)"
)
_PRAGMA = r"--[ \t]*(?:pragma|synopsys|synthesis)[ \t]+(?:translate|synthesis)[_ ]"
_TRANSLATE_OFF = re.compile(rf"{_PRAGMA}off\b.*?(?:{_PRAGMA}on\b|\Z)", re.DOTALL | re.I)
_FAILING_REPORT = re.compile(
    r"(?:[;:]|=>|\b(?:then|else|begin|loop))\s*\b(report)\b[^;]*\bseverity\s+(?:error|failure)\s*;"
)
_STRONG_OPERATOR = re.compile(r"\b(?:eventually|until|before|next\w*|x)!|\}\s*!")


@dataclass(frozen=True)
class Outline:
    # What can be a top level: entities and configurations.
    tops: frozenset[str]
    # The primary units that the file declares or completes.
    units: frozenset[str]
    words: frozenset[str]
    libraries: frozenset[str]

    @property
    def may_read_files(self) -> bool:
        """Whether the design may depend on a data file, as when a ROM is filled from one."""
        return "file" in self.words and not self.words.isdisjoint(("read", "readline", "endfile"))


def code_of(text: str) -> str:
    """The text in lower case, with blanks in place of its comments and literals."""
    return bare_code(text).lower()


def outline(text: str) -> Outline:
    code = NOT_CODE.sub(" ", text).lower()
    units = [tuple(filter(None, groups)) for groups in _UNIT.findall(code)]
    clauses = re.findall(r"\blibrary\s+([\w\s,]+);", code)
    return Outline(
        tops=frozenset(name for kind, name in units if kind in ("entity", "configuration")),
        units=frozenset(name for _, name in units),
        words=frozenset(re.findall(r"\w+", code)),
        libraries=frozenset(re.findall(r"\w+", " ".join(clauses))),
    )


def reports_as_assertions(text: str) -> str:
    """Spells `report … severity error` as the assertion it is, since synthesis drops reports."""
    starts = [match.start(1) for match in _FAILING_REPORT.finditer(code_of(text))]
    pieces = (text[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True))
    return "assert false ".join(pieces)


def hidden_assertion_lines(text: str) -> list[int]:
    """Where an assertion stands between `translate_off` and `translate_on`."""
    code = _code_with_psl(text)
    return [
        _line(text, match.start())
        for region in _TRANSLATE_OFF.finditer(text)
        for match in re.compile(r"\bassert\b").finditer(code, *region.span())
    ]


def strong_operator_line(text: str) -> int | None:
    """Where PSL first demands that something happens in the end, as `eventually!` does."""
    match = _STRONG_OPERATOR.search(_code_with_psl(text))
    return _line(text, match.start()) if match else None


def logic_position_line(text: str) -> int | None:
    """Where `std_logic'pos` or `'val` is first used."""
    match = re.search(r"\bstd_u?logic\s*'\s*(?:pos|val)\b", code_of(text))
    return _line(text, match.start()) if match else None


def has_default(text: str, line: int, column: int) -> bool:
    """Whether the declaration that starts there gives an initial value."""
    # GHDL's columns count a tab up to the next multiple of eight.
    rest = "\n".join(text.split("\n")[line - 1 : line + 20]).expandtabs(8)[column - 1 :]
    return ":=" in code_of(rest).partition(";")[0]


def is_assigned(text: str, signal: str) -> bool:
    """Whether a signal is the target of an assignment."""
    name = re.escape(signal)
    return bool(re.search(rf"\b{name}\s*<=", code_of(text)))


def has_matching_case(text: str) -> bool:
    return bool(re.search(r"\b(?:case|select)\s*\?", code_of(text)))


def sensitivity_at(text: str, line: int) -> list[str]:
    """The words in the sensitivity list of the process that holds a line."""
    above = code_of("\n".join(text.split("\n")[:line]))
    lists = re.findall(r"\bprocess\s*\(((?:[^()]|\([^()]*\))*)\)", above)
    return re.findall(r"\w+", lists[-1]) if lists else []


def _code_with_psl(text: str) -> str:
    """As `code_of`, but PSL in comments counts as code."""
    return code_of(_PSL_COMMENT.sub(lambda match: match[0].replace("--", "  "), text))


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
