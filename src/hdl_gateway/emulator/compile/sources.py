"""A VHDL file as it was when `vcom` read it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hdl_gateway.vhdl.source import NOT_CODE, bare_code, blank

# Questa comes with these, or gets them from a vendor's tool.
VENDOR_LIBRARIES = {
    *("unisim", "unimacro", "xpm", "xilinxcorelib", "simprim", "modelsim_lib"),
    *("altera", "altera_mf", "altera_lnsim", "lpm", "sgate"),
}
# The name by which other libraries can know the one that is called `work`.
WORK_ELSEWHERE = "work_library"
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
_GENERIC_CLAUSE = re.compile(
    r"\b(?P<kind>entity|component)\s+(?P<unit>\w+)\s+(?:is\s+)?generic\s*\(", re.IGNORECASE
)
_PSL_COMMENT = re.compile(r"(--[ \t]*)psl\b", re.IGNORECASE)
_ARCHITECTURE = re.compile(r"(?=\barchitecture\s+\w+\s+of\s+\w+\s+is\b)", re.IGNORECASE)


@dataclass(frozen=True)
class CompiledFile:
    """Questa runs what was compiled, but GHDL reads the file again at every load: hence a copy."""

    # Relative to the workspace.
    origin: str
    # Decoded as Latin-1, VHDL's own character set, which keeps every byte.
    text: str
    needs_2008: bool
    compiled_ns: int
    # False in a library of the first release, where any comment could start with `psl`.
    is_psl_checked: bool = False


class Default(NamedTuple):
    entity: str
    generic: str
    literal: str


@dataclass(frozen=True)
class Adjustments:
    """Edits to our copies, for things that Questa does at load and GHDL cannot."""

    # Only VHDL-2008 lets an out port meet a buffer port, which Questa always allows.
    as_2008: bool = False
    # GHDL overrides no generic below the top, and none of a real or physical type.
    defaults: tuple[Default, ...] = ()
    # Each file and component, and the library of its entity: GHDL has no -L.
    bindings: tuple[tuple[tuple[str, str], str], ...] = ()

    @property
    def renames_work(self) -> bool:
        return any(library == WORK_ELSEWHERE for _, library in self.bindings)

    def apply(self, text: str, origin: str) -> str:
        """Keeps every line where it is."""
        for default in self.defaults:
            text = _with_default(text, default)
        for (file, component), library in self.bindings:
            if file == origin and declares_component(text, component):
                text = _ARCHITECTURE.sub(f"library {library}; use {library}.{component}; ", text)
        return text


def declares_component(text: str, component: str) -> bool:
    return bool(re.search(rf"\bcomponent\s+{re.escape(component)}\b", text, re.IGNORECASE))


def named_libraries(text: str) -> list[str]:
    clauses = re.findall(r"\blibrary\s+([\w\s,]+);", bare_code(text).lower())
    return re.findall(r"\w+", " ".join(clauses))


def types_with_escaped_literals(text: str) -> list[str]:
    """The enumerations whose `'image` `escape_identifiers` changes."""
    types = re.findall(r"\btype\s+(\w+)\s+is\s*\(([^;]*)", bare_code(text).lower())
    return [name for name, rest in types if _RESERVED_SINCE_93 & set(re.findall(r"\w+", rest))]


def takes_image_of(text: str, type_name: str) -> bool:
    return bool(re.search(rf"\b{type_name}\s*'\s*(image|value)\b", bare_code(text).lower()))


def _declarations(text: str, generic: str) -> Iterator[tuple[re.Match[str], list[str], slice]]:
    """Each declaration of this generic: its clause, the names declared with it, and its span."""
    code = bare_code(text) if generic in text.lower() else ""
    for clause in _GENERIC_CLAUSE.finditer(code):
        start, depth = clause.end(), 0
        for mark in re.compile(r"[();]").finditer(code, start):
            depth += (mark[0] == "(") - (mark[0] == ")")
            if depth > 0 or (mark[0] == ")" and depth == 0):
                continue
            declared = code[start : mark.start()].partition(":")[0].lower()
            names = [name for name in re.findall(r"\w+", declared) if name != "constant"]
            if generic in names:
                yield clause, names, slice(start, mark.start())
            if depth < 0:
                break
            start = mark.end()


def units_with_generic(text: str, generic: str, kind: str = "entity") -> list[str]:
    """The entities or the components in which `Adjustments` can give it a default."""
    clauses = (clause for clause, _, _ in _declarations(text, generic))
    return [clause["unit"].lower() for clause in clauses if clause["kind"].lower() == kind]


def _with_default(text: str, default: Default) -> str:
    """A component's default goes on to its entity, so it changes too."""
    for clause, names, span in reversed(list(_declarations(text, default.generic))):
        if clause["unit"].lower() != default.entity:
            continue
        old = NOT_CODE.sub(lambda each: blank(each) if each[0][0] in "-/" else each[0], text[span])
        rest = re.sub(r"[\r\n]", " ", old.partition(":")[2])
        new = [f"{name} :{rest}" for name in names]
        subtype = rest.partition(":=")[0]
        new[names.index(default.generic)] = f"{default.generic} :{subtype} := {default.literal}"
        line_ends = "".join(re.findall(r"\r\n?|\n", old))
        text = text[: span.start] + "; ".join(new) + line_ends + text[span.stop :]
    return text


def without_psl(text: str) -> str:
    """With each `-- psl` an ordinary comment."""
    return NOT_CODE.sub(
        lambda each: _PSL_COMMENT.sub(r"\1   ", each[0], 1) if each[0][0] == "-" else each[0], text
    )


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
