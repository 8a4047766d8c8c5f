"""Calls and port maps: what is called, and what is associated with each parameter or port."""

from collections.abc import Iterator
from functools import cache

from hdl_gateway.design.extract.names import PORTS
from hdl_gateway.design.model import Subprogram
from hdl_gateway.ghdl.libghdl import layout, tree
from hdl_gateway.ghdl.libghdl.tree import Node, chain, get, kind, optional


@cache
def touches_signals(subprogram: Node) -> bool:
    if not optional(subprogram, "subprogram_body"):
        return False
    if kind(subprogram) == "function_declaration" and tree.small(subprogram, "pure_flag"):
        return False
    is_in_package = kind(get(subprogram, "parent")).startswith("package_")
    defaults = (
        optional(n, "default_value") for n in chain(subprogram, "interface_declaration_chain")
    )
    return (
        not is_in_package
        or any(tree.small(n, "expr_staticness") < layout.GLOBALLY_STATIC for n in defaults if n)
        or any(kind(each) in PORTS for each in chain(subprogram, "interface_declaration_chain"))
        or tree.small(subprogram, "all_sensitized_state") in layout.READS_OUTER_SIGNALS
    )


@cache
def subprogram_of(node: Node) -> Subprogram:
    body = optional(tree.original(node), "subprogram_body")
    file, line = tree.place(body or node)
    last = tree.last_line(body) if body else line
    return Subprogram(tree.name(node), tree.library_of(node), file, range(line, last + 1))


def arguments_of(call: Node) -> Iterator[tuple[Node, Node]]:
    subprogram = get(call, "implementation")
    return associated(
        call, "parameter_association_chain", subprogram, "interface_declaration_chain"
    )


def associated(
    node: Node, associations: str, owner: Node, interfaces: str
) -> Iterator[tuple[Node, Node]]:
    """Each association that has an actual, with the port or parameter that it is for."""
    by_position = chain(owner, interfaces)
    for each in chain(node, associations):
        if formal := get(each, "formal"):
            while not kind(formal := tree.declaration_of(formal)).startswith("interface_"):
                formal = get(formal, "prefix")
        else:
            formal = next(by_position)
        if kind(each) in ("association_element_by_name", "association_element_by_expression"):
            yield each, formal
