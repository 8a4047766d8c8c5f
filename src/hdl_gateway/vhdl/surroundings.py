"""What the syntax says around a line and column that GHDL names."""

from typing import TYPE_CHECKING, Literal

from hdl_gateway.vhdl.syntax import Syntax, ancestors, child, descendants, parse, parts
from hdl_gateway.vhdl.tokens import lexemes

if TYPE_CHECKING:
    from tree_sitter import Node

_TAB_WIDTH = 8


def has_initial_value(text: str, line: int, column: int) -> bool:
    """Of the object that is declared there."""
    declaration = _enclosing(parse(text), line, column, "_declaration")
    return bool(child(child(declaration, "simple_mode_indication") or declaration, "initialiser"))


def is_assigned_in_unit(text: str, line: int, column: int, name: str) -> bool:
    """Whether the design unit there has an assignment to something of that name."""
    syntax = parse(text)
    unit = _enclosing(syntax, line, column, "design_unit") or syntax.root
    return any(
        syntax.identifier(each) == name
        for mark in descendants(unit, ("signal_assignment", "variable_assignment"))
        if mark.parent and mark.parent.type != "initialiser"
        for each in parts(child(mark.parent, "name"))[:1]
    )


def listed_uses(text: str, line: int, column: int, signal: str) -> Literal["none", "some", "all"]:
    """How far the sensitivity list of the process there spells out its uses of a signal."""
    syntax = parse(text)
    if not (process := _enclosing(syntax, line, column, "process_statement")):
        return "some"

    def uses(node: "Node | None") -> list[list[str]]:
        names = descendants(node, ("name",)) if node else ()
        own = (n for n in names if signal in map(syntax.identifier, parts(n)[:1]))
        return [lexemes(syntax.text_of(each)) for each in own]

    listed = uses(child(process, "sensitivity_specification"))
    if not listed:
        return "none"
    is_spelt = all(any(use[: len(each)] == each for each in listed) for use in uses(process))
    return "all" if is_spelt and not process.has_error else "some"


def _enclosing(syntax: Syntax, line: int, column: int, kind_ending: str) -> "Node | None":
    if not 0 < line <= len(syntax.line_starts):
        return None
    offset, reached = syntax.line_starts[line - 1], 0
    # GHDL's columns count a tab up to the next multiple of eight.
    while reached < column - 1 and offset < len(syntax.text):
        reached += _TAB_WIDTH - reached % _TAB_WIDTH if syntax.text[offset] == "\t" else 1
        offset += 1
    node = syntax.root.descendant_for_byte_range(offset, offset + 1)
    around = ancestors(node) if node else ()
    return next((each for each in around if each.type.endswith(kind_ending)), None)
