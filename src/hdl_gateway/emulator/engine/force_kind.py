"""Whether a signal is resolved, which decides what a force with no kind does.

In VHDL-2008, GHDL's run-time types do not tell std_logic_vector from std_ulogic_vector, nor signed
from u_signed. The design model does: there a logic type is named std_logic just if it is resolved.
"""

from collections.abc import Iterator
from contextlib import suppress

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.emulator.engine.elaborated import ModelOfLoad
from hdl_gateway.emulator.engine.hierarchy import HierarchyNode, SelectedObject
from hdl_gateway.hdl.logic import LOGIC_VALUES
from hdl_gateway.hdl.paths import SignalPath
from hdl_gateway.hdl.types import Array, Enumeration, Record, ValueType


def is_resolved(found: SelectedObject, model: ModelOfLoad | None) -> bool | None:
    """None if it cannot be told, or differs from field to field."""
    is_element = bool(found.steps) and not isinstance(found.steps[-1], str)
    answers = set(_at_run_time(found.type, is_element=is_element))
    if None in answers and (kind := _modelled_type(found, model)):
        answers = {_is_logic(leaf) and leaf.name == "std_logic" for leaf in _leaves(kind)}
    return answers.pop() if len(answers) == 1 else None


def _at_run_time(kind: ValueType, *, is_element: bool) -> Iterator[bool | None]:
    """For each scalar type in it, as far as its name settles it. That spares an elaboration."""
    if isinstance(kind, Array):
        yield from _at_run_time(kind.element, is_element=True)
    elif isinstance(kind, Record):
        for _, field in kind.fields:
            yield from _at_run_time(field, is_element=False)
    elif not _is_logic(kind) or (kind.name == "std_ulogic" and not is_element):
        yield False
    else:
        yield kind.name == "std_logic" or None


def _modelled_type(found: SelectedObject, model: ModelOfLoad | None) -> ValueType | None:
    from hdl_gateway.design.lookup import Named, find

    if model and model.design:
        with suppress(GatewayError):
            named = find(model.design, (*_declared_path(found.node), *found.steps))
            if isinstance(named, Named) and named.type.scalar_count == found.type.scalar_count:
                return named.type
    return None


def _declared_path(node: HierarchyNode) -> SignalPath:
    """With its names as they were analysed, so perhaps escaped."""
    return (*_declared_path(node.parent), *node.declaration.steps) if node.parent else ()


def _leaves(kind: ValueType) -> Iterator[ValueType]:
    if isinstance(kind, Array):
        yield from _leaves(kind.element)
    elif isinstance(kind, Record):
        yield from (leaf for _, field in kind.fields for leaf in _leaves(field))
    else:
        yield kind


def _is_logic(kind: ValueType) -> bool:
    return isinstance(kind, Enumeration) and kind.logic_values == LOGIC_VALUES
