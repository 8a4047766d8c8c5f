"""Setting generics and bindings by editing the source, and what must be known before that.

Tokens choose the texts that are worth parsing, as most of a project has no part in it.
"""

from itertools import groupby, pairwise
from typing import NamedTuple

from hdl_gateway.vhdl.edits import Edit, apply_edits, insertion
from hdl_gateway.vhdl.lenience import (
    RESERVED_SINCE_93,
    outline_in_any_standard,
    relax,
    unescape_identifier,
)
from hdl_gateway.vhdl.outline import InterfaceElement
from hdl_gateway.vhdl.source import on_one_line
from hdl_gateway.vhdl.tokens import lexemes


class GenericHolders(NamedTuple):
    """The units that declare a generic of some name."""

    entities: set[str]
    components: set[str]
    # False if a text that may have another could not be read.
    is_complete: bool


def generic_holders(texts: list[str], generic: str) -> GenericHolders:
    entities, components, is_complete = set[str](), set[str](), True
    for text in texts:
        if not (declared := _times_declared(text, generic)):
            continue
        found = outline_in_any_standard(relax(text))
        holders = [
            unit
            for unit in found.interfaces
            if any(_is_editable(each) and _name(each) == generic for each in unit.generics)
        ]
        for unit in holders:
            (entities if unit.kind == "entity" else components).add(unit.name)
        is_complete &= len(holders) >= declared or not found.has_error
    return GenericHolders(entities, components, is_complete)


def with_generic_default(text: str, unit: str, generic: str, literal: str) -> str:
    """In the entity, and in its components too, as their defaults go on to the entity."""
    if unit not in text.lower() or not _times_declared(text, generic):
        return text

    def declaration(element: InterfaceElement) -> str:
        assert element.subtype
        own = element.default and on_one_line(element.default.of(text))
        default = literal if _name(element) == generic else own
        head = f"{element.name_span.of(text)} : {on_one_line(element.subtype.of(text))}"
        return f"{head} := {default}" if default else head

    edits = []
    for interface in outline_in_any_standard(text).interfaces:
        editable = filter(_is_editable, interface.generics if interface.name == unit else ())
        for span, group in groupby(editable, lambda element: element.span):
            if generic in map(_name, together := list(group)):
                edits.append(Edit(span, "; ".join(map(declaration, together))))
    return apply_edits(text, edits)


def with_entity_visible(text: str, library: str, entity: str) -> str:
    """To each architecture, where a component of its name is then bound to it."""
    units = outline_in_any_standard(text).units
    clauses = f"library {library}; use {library}.{entity}; "
    starts = (unit.span.start for unit in units if unit.kind == "architecture")
    return apply_edits(text, (insertion(start, clauses) for start in starts))


def may_declare_component(text: str, name: str) -> bool:
    wanted = name.lower()
    return wanted in text.lower() and ("component", wanted) in pairwise(lexemes(text))


def types_with_reserved_literals(text: str) -> list[str]:
    """The enumerations whose `'image` `escape_identifiers` changes."""
    declarations = outline_in_any_standard(relax(text)).declarations
    return [each.name for each in declarations if RESERVED_SINCE_93.intersection(each.literals)]


def may_take_image_of(text: str, type_name: str) -> bool:
    """With `'image` or `'value`."""
    found = lexemes(text) if type_name in text.lower() else []
    triples = zip(found, found[1:], found[2:], strict=False)
    return not {(type_name, "'", "image"), (type_name, "'", "value")}.isdisjoint(triples)


def _times_declared(text: str, generic: str) -> int:
    """In generic clauses, judged by tokens: perhaps too often, never too seldom."""
    lower = text.lower()
    found = lexemes(text) if generic in lower and "generic" in lower else []
    count = depth = 0
    for before, each in pairwise(found):
        if each == "(" and (depth or before == "generic"):
            depth += 1
        elif depth:
            depth -= each == ")"
            count += each in (",", ":") and unescape_identifier(before) == generic
    return count


def _is_editable(element: InterfaceElement) -> bool:
    return bool(element.subtype) and not element.has_error


def _name(element: InterfaceElement) -> str:
    return unescape_identifier(element.name)
