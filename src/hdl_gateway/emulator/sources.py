"""A VHDL file as it was when `vcom` read it."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from hdl_gateway.hdl.source import NOT_CODE, bare_code, blank

# Questa comes with these, or gets them from a vendor's tool.
VENDOR_LIBRARIES = {
    *("unisim", "unimacro", "xpm", "xilinxcorelib", "simprim", "modelsim_lib"),
    *("altera", "altera_mf", "altera_lnsim", "lpm", "sgate"),
}
# Free names in VHDL-93 that VHDL-2008 reserves.
_RESERVED_SINCE_93 = {
    *("assume", "assume_guarantee", "context", "cover", "default", "fairness", "force", "inherit"),
    *("parameter", "property", "protected", "release", "restrict", "restrict_guarantee"),
    *("sequence", "strong", "vmode", "vprop", "vunit"),
}
_TOKEN = re.compile(rf"{NOT_CODE.pattern}|\w+", re.DOTALL)
_LAX = re.compile(
    rf"{NOT_CODE.pattern}|\b(?P<number>[0-9][0-9_]*)(?P<unit>[fpnum]s|sec)\b"
    r"|\b(?:library|use)\s+(?P<library>\w+)[\w.]*\s*;",
    re.IGNORECASE | re.DOTALL,
)
# UTF-8 uses these bytes, which VHDL takes for control characters.
_CONTROL = re.compile(r"[\x80-\x9f]")
_ARCHITECTURE = re.compile(r"(?=\barchitecture\s+\w+\s+of\s+\w+\s+is\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """Questa runs what was compiled, but GHDL reads the file again at every load: hence a copy."""

    # Relative to the workspace.
    origin: str
    # Decoded as Latin-1, VHDL's own character set, which keeps every byte.
    text: str
    needs_2008: bool
    compiled_ns: int


@dataclass(frozen=True)
class Adjustments:
    """Edits to our copies, for things that Questa does at load and GHDL cannot."""

    top: str = ""
    # Only VHDL-2008 lets an out port meet a buffer port, which Questa always allows.
    as_2008: bool = False
    # GHDL overrides no generic of a real or physical type, so its default is replaced.
    defaults: tuple[tuple[str, str], ...] = ()
    # Each component, and the library of its entity: GHDL has no -L.
    bindings: tuple[tuple[str, str], ...] = ()

    def apply(self, text: str) -> str:
        """Keeps every line where it is."""
        for generic, value in self.defaults:
            text = _with_default(text, self.top, generic, value)
        for component, library in self.bindings:
            if re.search(rf"\bcomponent\s+{re.escape(component)}\b", text, re.IGNORECASE):
                text = _ARCHITECTURE.sub(f"library {library}; use {library}.{component}; ", text)
        return text


def _with_default(text: str, entity: str, generic: str, value: str) -> str:
    code = bare_code(text)
    clause = re.search(rf"\bentity\s+{entity}\s+is\s+generic\s*\(", code, re.IGNORECASE)
    start, depth = clause.end() if clause else len(code), 0
    for mark in re.compile(r"[();]").finditer(code, start):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth > 0 or (mark[0] == ")" and depth == 0):
            continue
        end = mark.start()
        declared, _, rest = code[start:end].partition(":")
        names = [name for name in re.findall(r"\w+", declared.lower()) if name != "constant"]
        if generic in names:
            subtype = " ".join(rest.partition(":=")[0].split())
            others = [f"{name} : {' '.join(rest.split())}" for name in names]
            others[names.index(generic)] = f"{generic} : {subtype} := {value}"
            return (
                text[:start] + "; ".join(others) + "\n" * code.count("\n", start, end) + text[end:]
            )
        if depth < 0:
            break
        start = end + 1
    return text


def relax(text: str, absent_libraries: Collection[str]) -> str:
    """Mends `10ns` and UTF-8 strings, and drops the clauses of absent vendor libraries."""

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

    def escape(token: re.Match[str]) -> str:
        word = token[0].lower()
        return f"\\{word}\\" if word in _RESERVED_SINCE_93 else token[0]

    return _TOKEN.sub(escape, text)


def unescape_identifier(name: str) -> str:
    return name[1:-1] if name[:1] == "\\" and name[1:-1] in _RESERVED_SINCE_93 else name
