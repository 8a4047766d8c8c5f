"""What a name means: the object that it starts from, and the steps to a part of that."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

from hdl_gateway.design.model import Part, Signal
from hdl_gateway.ghdl.libghdl import layout, objects, tree
from hdl_gateway.ghdl.libghdl.elaboration import Instance
from hdl_gateway.ghdl.libghdl.tree import Node, get, kind
from hdl_gateway.hdl.types import Array, Record, ValueType, select

_SIGNALS = ("signal_declaration", "guard_signal_declaration", "external_signal_name")
PORTS = ("interface_signal_declaration", "interface_view_declaration")
_VARIABLES = ("variable_declaration", "interface_variable_declaration")
_CONSTANTS = ("constant_declaration", "interface_constant_declaration")
_SEQUENTIAL_REGIONS = (
    *("process_statement", "sensitized_process_statement", "procedure_body", "function_body"),
    *("procedure_declaration", "function_declaration", "protected_type_body"),
)
_OPERANDS = (
    *("left", "right", "operand", "expression", "parameter", "actual", "associated_expr"),
    *("condition", "count_expression", "clock_expression", "choice_expression"),
)
_BOUNDS = ("left_limit", "right_limit", "range_constraint", "prefix", "suffix", "choice_range")
_OPERAND_CHAINS = ("association_choices_chain", "parameter_association_chain")


class Step(NamedTuple):
    # To `renumber` is to give an array other bounds, as an alias or a parameter can. `any index`
    # and `any slice` are computed as the design runs. After `unknown`, no step can be followed.
    kind: Literal["field", "index", "slice", "renumber", "any index", "any slice", "unknown"]
    # A field's name; else an expression or a range, or a number where that is locally static.
    field: str = ""
    node: Node = 0
    number: int = 0


_UNKNOWN = Step("unknown")
_UNEVALUATED = {
    "index": Step("any index"),
    "slice": Step("any slice"),
    "renumber": Step("renumber"),
}
# A recursive procedure may pass on a part of its parameter without end.
_MAX_STEPS = 16


class ObjectName(NamedTuple):
    root: Node
    is_signal: bool
    steps: tuple[Step, ...] = ()

    def then(self, *steps: Step) -> "ObjectName":
        if not self.is_signal:
            steps = tuple(step for step in steps if step.kind == "field")
        elif self.steps[-1:] == (_UNKNOWN,):
            return self
        elif len(self.steps) >= _MAX_STEPS:
            steps = (_UNKNOWN,)
        return ObjectName(self.root, self.is_signal, self.steps + steps)


# What the signal parameters of the subprograms being walked stand for.
Bindings = Mapping[Node, ObjectName]


class Names:
    def __init__(self, *, calls_functions: bool) -> None:
        self._calls_functions = calls_functions

    def resolve(self, node: Node, bindings: Bindings, indices: list[Node]) -> ObjectName | None:
        """None unless it names a signal or a variable. Adds its index expressions to `indices`."""
        node = tree.declaration_of(node)
        what = kind(node)
        if what in ("selected_element", "indexed_name", "slice_name"):
            prefix = self.resolve(get(node, "prefix"), bindings, indices)
            if not prefix or what == "selected_element":
                return prefix and prefix.then(Step("field", tree.name(node)))
            if what == "slice_name":
                indices.append(suffix := get(node, "suffix"))
                return prefix.then(self._step("slice", suffix))
            for index in tree.fixed_list(node, "index_list"):
                indices.append(index)
                prefix = prefix.then(self._step("index", index))
            return prefix
        if what == "object_alias_declaration":
            aliased = self.resolve(get(node, "name"), bindings, [])
            return self.viewed(aliased, node) if aliased else None
        if node in bindings:
            return bindings[node]
        if what == "external_signal_name":
            return self.viewed(ObjectName(node, True), node)
        if what in _SIGNALS or (what in PORTS and is_elaborated(node)):
            return ObjectName(node, True)
        if what in _VARIABLES or (what in _CONSTANTS and not is_elaborated(node)):
            return ObjectName(node, False)
        return None

    def viewed(self, name: ObjectName, view: Node) -> ObjectName:
        """As an alias or a parameter shows it, whose subtype may have bounds of its own."""
        subtype = get(view, "type")
        if not name.is_signal or not tree.optional(view, "subtype_indication"):
            return name
        if not tree.has(subtype, "constraint_state"):
            return name
        base = objects.base_of(subtype)
        if _is_constrained(base) or not tree.small(subtype, "constraint_state"):
            return name
        element = tree.optional(base, "element_subtype")
        ranges = tree.fixed_list(subtype, "index_subtype_list") if element else []
        if len(ranges) == 1 and _is_constrained(element):
            return name.then(self._step("renumber", ranges[0]))
        return name.then(Step("renumber"))

    def _step(self, what: Literal["index", "slice", "renumber"], node: Node) -> Step:
        if kind(node) == "integer_literal":
            return Step(what, number=tree.get(node, "value"))
        return Step(what, node=node) if self._is_evaluable(node) else _UNEVALUATED[what]

    def _is_evaluable(self, node: Node) -> bool:
        """Whether it is static, and rests only on what GHDL has elaborated."""
        field = "expr_staticness" if tree.has(node, "expr_staticness") else "type_staticness"
        if tree.small(node, field) < layout.GLOBALLY_STATIC:
            return False
        pending = [node]
        for each in pending:
            if (declaration := tree.declaration_of(each)) != each:
                is_literal = kind(declaration) in ("enumeration_literal", "unit_declaration")
                if not (is_literal or is_elaborated(declaration)):
                    return False
            elif kind(each) == "function_call" and not self._calls_functions:
                return False
            else:
                pending += operands(each)
                pending += filter(None, (tree.optional(each, field) for field in _BOUNDS))
                pending += (
                    tree.fixed_list(each, "index_list") if tree.has(each, "index_list") else ()
                )
        return True


def operands(node: Node) -> Iterator[Node]:
    """The expressions that an operator, a call, an aggregate or their like is made of."""
    yield from filter(None, (get(node, field) for field in tree.fields_among(node, _OPERANDS)))
    for field in tree.fields_among(node, _OPERAND_CHAINS):
        yield from tree.chain(node, field)


@cache
def is_elaborated(declaration: Node) -> bool:
    """What a process or a subprogram declares comes into being only as the design runs."""
    parent = tree.optional(declaration, "parent")
    if not parent or kind(parent) == "design_unit":
        return True
    return kind(parent) not in _SEQUENTIAL_REGIONS and is_elaborated(parent)


def _is_constrained(subtype: Node) -> bool:
    is_composite = tree.has(subtype, "constraint_state")
    return not is_composite or tree.small(subtype, "constraint_state") == layout.FULLY_CONSTRAINED


def part_of(signal: Signal, steps: tuple[Step, ...], instance: Instance) -> Part:
    """Follows the steps as far as they are known, with the generics of one instance."""
    here: ValueType = signal.type
    # The start and size of what is meant: of the signal, and then of each element of any index.
    runs = [[0, here.scalar_count]]
    periods: list[int] = []
    is_exact = has_bounds = True
    for step in steps:
        offset = 0
        if step.kind == "field" and isinstance(here, Record):
            here, offset = select(here, step.field, "")
        elif step.kind == "renumber":
            has_bounds = bool(step.node)
            if step.node and isinstance(here, Array):
                here = _over(here, objects.discrete_range(instance, step.node))
        elif step.kind == "unknown" or not isinstance(here, Array):
            is_exact = False
            break
        elif has_bounds and (found := _within(here, step, instance)):
            here, offset = found
        elif step.kind in ("slice", "any slice"):
            is_exact = False
            continue
        else:
            is_exact, here = False, here.element
            periods.append(here.scalar_count)
            runs.append([0, 0])
        runs[-1] = [runs[-1][0] + offset, here.scalar_count]
    strides = tuple((period, run[0], run[1]) for period, run in zip(periods, runs[1:], strict=True))
    (start, size), is_empty = runs[0], not all(size for _, size in runs)
    return Part(signal, start, 0 if is_empty else size, is_exact, strides)


def _within(array: Array, step: Step, instance: Instance) -> tuple[ValueType, int] | None:
    """An element or a slice, and its offset. One out of range has no scalars: it cannot run."""
    if step.kind == "slice":
        indices = objects.discrete_range(instance, step.node)
        first, part = indices.start, _over(array, indices)
    elif step.kind == "index":
        index = objects.integer(instance, step.node) if step.node else step.number
        if index is None:
            return None
        first, indices = index, range(index, index + 1)
    else:
        return None
    if not indices or first not in array.indices or indices[-1] not in array.indices:
        return _over(array, range(0)), 0
    offset = array.indices.index(first) * array.element.scalar_count
    return (part if step.kind == "slice" else array.element), offset


def _over(array: Array, indices: range) -> Array:
    right = indices.stop - indices.step
    return replace(array, left=indices.start, right=right, descending=indices.step < 0)
