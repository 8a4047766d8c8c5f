"""What a file declares, instantiates and calls, and where, without compiling it.

Names are in lower case. A dotted name is a tuple, as `("work", "fifo")`.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal, TypedDict

from hdl_gateway.vhdl.source import Span
from hdl_gateway.vhdl.syntax import Syntax, ancestors, child, descendants, parse, parts

if TYPE_CHECKING:
    from tree_sitter import Node

UnitKind = Literal["entity", "architecture", "package", "package_body", "configuration", "context"]
DeclarationKind = Literal[
    "signal", "constant", "variable", "file", "type", "subtype", "alias", "attribute",
    "component", "function", "procedure", "package",
]  # fmt: skip
ClauseKind = Literal["library", "use", "context"]
InstantiationKind = Literal["entity", "component", "configuration"]

_UNITS: dict[str, UnitKind] = {
    "entity_declaration": "entity",
    "architecture_definition": "architecture",
    "package_declaration": "package",
    "package_instantiation_declaration": "package",
    "package_definition": "package_body",
    "configuration_declaration": "configuration",
    "context_declaration": "context",
}
_CLAUSES: dict[str, ClauseKind] = {
    "library_clause": "library",
    "use_clause": "use",
    "context_reference": "context",
}
_DECLARATIONS: dict[str, DeclarationKind] = {
    "signal_declaration": "signal",
    "constant_declaration": "constant",
    "variable_declaration": "variable",
    "file_declaration": "file",
    "type_declaration": "type",
    "subtype_declaration": "subtype",
    "alias_declaration": "alias",
    "attribute_declaration": "attribute",
    "component_declaration": "component",
    "function_specification": "function",
    "procedure_specification": "procedure",
    "subprogram_instantiation_declaration": "function",
    "package_declaration": "package",
    "package_instantiation_declaration": "package",
}
_INSTANTIATED: tuple[InstantiationKind, ...] = ("entity", "configuration", "component")
_CALLS = ("procedure_call_statement", "concurrent_procedure_call_statement")
# These hold no declaration and no statement, and are most of a tree.
_LEAVES = frozenset({
    "simple_expression", "conditional_expression", "name", "waveform", "association_list",
    "interface_list", "subtype_indication", "initialiser", "simple_waveform_assignment",
    "simple_variable_assignment",
})  # fmt: skip
_SEQUENTIAL = _LEAVES | {"sequential_block"}


@dataclass(frozen=True)
class Construct:
    line: int
    span: Span
    # The grammar rejects a part of it, so it may be misread and must not be rewritten.
    has_error: bool


@dataclass(frozen=True)
class DesignUnit(Construct):
    """Its span leaves out the clauses above it."""

    kind: UnitKind
    name: str
    # Of an architecture or a configuration.
    entity: str | None


@dataclass(frozen=True)
class Clause(Construct):
    kind: ClauseKind
    names: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class InterfaceElement(Construct):
    """A generic or a port. Those that are declared together, as in `a, b : bit`, share a span."""

    name: str
    name_span: Span
    mode: str
    # None for a generic type, subprogram or package.
    subtype: Span | None
    # The expression after `:=`.
    default: Span | None


@dataclass(frozen=True)
class UnitInterface(Construct):
    kind: Literal["entity", "component"]
    name: str
    generics: tuple[InterfaceElement, ...]
    ports: tuple[InterfaceElement, ...]


@dataclass(frozen=True)
class DeclaredName(Construct):
    kind: DeclarationKind
    name: str
    # Of an enumeration type.
    literals: tuple[str, ...]


@dataclass(frozen=True)
class Instantiation(Construct):
    label: str
    kind: InstantiationKind
    name: tuple[str, ...]
    architecture: str | None
    # It is just `label: name;`.
    may_be_call: bool


@dataclass(frozen=True)
class ProcessStatement(Construct):
    label: str | None


@dataclass(frozen=True)
class ProcedureCall(Construct):
    name: tuple[str, ...]
    # Between the brackets.
    arguments: Span | None
    # Of the arguments that are passed by name.
    formals: tuple[str, ...]


@dataclass(frozen=True)
class AttributeName(Construct):
    """As in `std_logic'pos`."""

    prefix: str
    attribute: str


class _Position(TypedDict):
    line: int
    span: Span
    has_error: bool


class Outline:
    """Each list is in the text's order, and is read when it is first asked for."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax

    @property
    def has_error(self) -> bool:
        """If so, a list may lack something."""
        return self.syntax.root.has_error

    def unit_of(self, construct: Construct) -> DesignUnit | None:
        """The unit that holds it or, for a clause between units, the one that follows."""
        return next((unit for unit in self.units if construct.span.start < unit.span.end), None)

    @cached_property
    def units(self) -> tuple[DesignUnit, ...]:
        found = []
        for node in descendants(self.syntax.root, _UNITS, skipping=_LEAVES | _UNITS.keys()):
            kind = _UNITS[node.type]
            is_secondary = kind in ("architecture", "configuration")
            entity = self.dotted(child(node, "name")) if is_secondary else ()
            name, of = self._first_name(node), entity[-1] if entity else None
            found.append(DesignUnit(**self._position(node), kind=kind, name=name, entity=of))
        return tuple(found)

    @cached_property
    def clauses(self) -> tuple[Clause, ...]:
        found = []
        for node in self._nodes(_CLAUSES):
            listed = parts(child(node, "logical_name_list", "selected_name_list"))
            names = tuple(tuple(map(self.syntax.identifier, parts(n) or [n])) for n in listed)
            found.append(Clause(**self._position(node), kind=_CLAUSES[node.type], names=names))
        return tuple(found)

    @property
    def libraries(self) -> list[str]:
        """Those that its library clauses name."""
        return [name[0] for each in self.clauses if each.kind == "library" for name in each.names]

    @cached_property
    def interfaces(self) -> tuple[UnitInterface, ...]:
        found = []
        for node in self._nodes(("entity_declaration", "component_declaration")):
            head = child(node, "entity_head", "component_body")
            found.append(
                UnitInterface(
                    **self._position(node),
                    kind="entity" if node.type == "entity_declaration" else "component",
                    name=self._first_name(node),
                    generics=tuple(self._elements(child(head, "generic_clause"))),
                    ports=tuple(self._elements(child(head, "port_clause"))),
                )
            )
        return tuple(found)

    @cached_property
    def declarations(self) -> tuple[DeclaredName, ...]:
        found = []
        for node in self._nodes(_DECLARATIONS):
            if node.parent and node.parent.type == "design_unit":
                continue
            enumeration = parts(child(node, "enumeration_type_definition"))
            literals = tuple(map(self.syntax.identifier, enumeration))
            found += [
                DeclaredName(
                    **self._position(node, name),
                    kind="procedure" if child(node, "procedure") else _DECLARATIONS[node.type],
                    name=self.syntax.identifier(name),
                    literals=literals,
                )
                for name in _declared_names(node)
                if not _follows_error(name, node)
            ]
        return tuple(found)

    @cached_property
    def generics(self) -> tuple[InterfaceElement, ...]:
        """Of entities, packages and blocks."""
        return self._interface_elements("generic_clause")

    @cached_property
    def ports(self) -> tuple[InterfaceElement, ...]:
        """Of entities and blocks."""
        return self._interface_elements("port_clause")

    @cached_property
    def instantiations(self) -> tuple[Instantiation, ...]:
        """Syntax cannot tell what `label: name;` is, so that is both here and in `calls`."""
        found = []
        for node in self._nodes(("component_instantiation_statement", _CALLS[1])):
            unit = child(node, "instantiated_unit") or node
            name, label = child(unit, "name"), self._label(node)
            if not name or not label or (node.type in _CALLS and child(name, "parenthesis_group")):
                continue
            kind = next((each for each in _INSTANTIATED if child(unit, each)), _INSTANTIATED[-1])
            bound = unit.child_by_field_name("architecture")
            # The grammar sets `work.` apart from an entity's name.
            library = [
                self.syntax.identifier(n) for n in parts(unit) if n.type == "library_namespace"
            ]
            found.append(
                Instantiation(
                    **self._position(node),
                    label=label,
                    kind=kind,
                    name=(*library, *self.dotted(name)),
                    architecture=self.syntax.identifier(bound) if bound else None,
                    may_be_call=node.type in _CALLS,
                )
            )
        return tuple(found)

    @cached_property
    def processes(self) -> tuple[ProcessStatement, ...]:
        return tuple(
            ProcessStatement(**self._position(node), label=self._label(node))
            for node in self._nodes(("process_statement",))
        )

    @cached_property
    def calls(self) -> tuple[ProcedureCall, ...]:
        """Of procedures, sequential and concurrent. A call's line is that of the name."""
        found = []
        for node in descendants(self.syntax.root, _CALLS, skipping=_LEAVES):
            if not (name := child(node, "name")) or not parts(name):
                continue
            last = parts(name)[-1]
            group = last if last.type == "parenthesis_group" else None
            formals = tuple(
                self._first_name(formal)
                for each in parts(child(group, "association_or_range_list"))
                if child(each, "=>") and (formal := child(each, "name"))
            )
            found.append(
                ProcedureCall(
                    **self._position(node, name),
                    name=self.dotted(name),
                    arguments=Span(group.start_byte + 1, group.end_byte - 1) if group else None,
                    formals=formals,
                )
            )
        return tuple(found)

    @cached_property
    def attribute_names(self) -> tuple[AttributeName, ...]:
        return tuple(
            AttributeName(
                **self._position(node),
                prefix=self.syntax.identifier((parts(prefix) or [prefix])[-1]),
                attribute=self._first_name(node),
            )
            for node in descendants(self.syntax.root, ("attribute",))
            if (prefix := node.prev_named_sibling)
        )

    def enclosing_labels(self, construct: Construct) -> list[str]:
        """Those of the blocks, generates and other statements around it, the outermost first."""
        node = self.syntax.root.descendant_for_byte_range(*construct.span)
        labels = map(self._label, ancestors(node)) if node else ()
        return [label for label in labels if label][::-1]

    def _nodes(self, kinds: Collection[str]) -> Iterator["Node"]:
        return descendants(self.syntax.root, kinds, skipping=_SEQUENTIAL)

    def _interface_elements(self, clause: str) -> tuple[InterfaceElement, ...]:
        heads = self._nodes(("entity_head", "package_header", "block_head"))
        return tuple(each for head in heads for each in self._elements(child(head, clause)))

    def _elements(self, clause: "Node | None") -> Iterator[InterfaceElement]:
        for node in parts(child(clause, "interface_list")):
            indication = child(node, "simple_mode_indication")
            mode, subtype = child(indication, "mode"), child(indication, "subtype_indication")
            if view := child(node, "record_mode_view_indication", "array_mode_view_indication"):
                subtype = view
            default = parts(child(indication, "initialiser"))[1:]
            # What the grammar rejects at the end of an element falls outside its node.
            after = node.next_named_sibling or (node.parent and node.parent.next_named_sibling)
            is_cut = bool(after and after.is_error)
            is_subprogram = node.type == "interface_subprogram_declaration"
            for name in _declared_names(parts(node)[0] if is_subprogram else node):
                yield InterfaceElement(
                    line=self.syntax.line(name),
                    span=self.syntax.span(node),
                    has_error=node.has_error or is_cut,
                    name=self.syntax.identifier(name),
                    name_span=self.syntax.span(name),
                    mode=self.syntax.identifier(mode) if mode else "view" if view else "in",
                    subtype=self.syntax.span(subtype) if subtype else None,
                    default=self.syntax.span(default[-1]) if default else None,
                )

    def _position(self, node: "Node", name: "Node | None" = None) -> _Position:
        line = self.syntax.line(name or node)
        return {"line": line, "span": self.syntax.span(node), "has_error": node.has_error}

    def _first_name(self, node: "Node") -> str:
        return next(map(self.syntax.identifier, parts(node)), "")

    def _label(self, statement: "Node") -> str | None:
        label = child(statement, "label_declaration")
        return self._first_name(label) if label else None

    def dotted(self, name: "Node | None") -> tuple[str, ...]:
        steps = parts(name)
        selected = [self._first_name(each) for each in steps if each.type == "selection"]
        return (*map(self.syntax.identifier, steps[:1]), *selected)


@lru_cache(maxsize=128)
def outline(text: str) -> Outline:
    return Outline(parse(text))


def _declared_names(node: "Node") -> list["Node"]:
    return parts(child(node, "identifier_list")) or parts(node)[:1]


def _follows_error(name: "Node", declaration: "Node") -> bool:
    """The parser skipped to it, so it may belong to something else."""
    return any(n.is_error and n.start_byte < name.start_byte for n in declaration.children)
