"""What each statement of an architecture, a block or a generate body reads and assigns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from hdl_gateway.design.extract.calls import (
    arguments_of,
    associated,
    subprogram_of,
    touches_signals,
)
from hdl_gateway.design.extract.names import (
    PORTS,
    Bindings,
    Names,
    ObjectName,
    is_elaborated,
    operands,
)
from hdl_gateway.design.model import Body, Kind, Location, Process, Reference, Statement
from hdl_gateway.ghdl.libghdl import layout, tree
from hdl_gateway.ghdl.libghdl.tree import Node, chain, get, kind, optional

_EDGES = {"rising_edge": True, "falling_edge": False}
_SIGNAL_ATTRIBUTES = {
    f"{name}_attribute"
    for name in (
        *("event", "active", "last_event", "last_active", "last_value", "driving", "driving_value"),
        *("delayed", "stable", "quiet", "transaction"),
    )
}
# Their prefix is a value too, where it is no signal or variable.
_PREFIXED = (
    "selected_element",
    "indexed_name",
    "slice_name",
    "dereference",
    "implicit_dereference",
)
_CHECKS = ("assertion_condition", "report_expression", "severity_expression")
_CONVERSIONS = ("actual_conversion", "formal_conversion")
_PIECES = ("expression", "we_value", "associated_expr", "condition", "time")
_ALTERNATIVES = (
    *("waveform_chain", "conditional_waveform_chain", "selected_waveform_chain"),
    *("conditional_expression_chain", "selected_expressions_chain", "associated_chain"),
)


@dataclass(frozen=True)
class Association:
    port: str
    # The steps to the part of the port that is associated.
    formal: ObjectName | None
    # A reference; None for an expression.
    actual: int | None
    # By a function. A type conversion keeps each scalar in its place.
    is_converted: bool
    statement: Statement


@dataclass(frozen=True)
class _Context:
    process: Process
    bindings: Bindings
    guard: int | None = None
    is_otherwise: bool = False
    callers: list[int] | None = None


@dataclass
class _Reads:
    names: dict[int, int] = field(default_factory=dict)
    copies: list[int] = field(default_factory=list)
    calls: list[Node] = field(default_factory=list)
    edges: list[tuple[int, bool | None]] = field(default_factory=list)
    literals: set[str] = field(default_factory=set)
    is_delayed: bool = False


class BodyReader:
    def __init__(self, names: Names, opaque_libraries: frozenset[str]) -> None:
        self.body = Body()
        # What each of the body's references stands for.
        self.names: dict[ObjectName, int] = {}
        self._resolver = names
        self._opaque_libraries = opaque_libraries
        self._followed: dict[
            tuple[Process, Node, tuple[tuple[Node, ObjectName], ...]], list[int]
        ] = {}

    def reference(self, name: ObjectName) -> int:
        if name not in self.names:
            self.names[name] = len(self.names)
            fields = () if name.is_signal else tuple(step.field for step in name.steps)
            self.body.references.append(Reference(0 if name.is_signal else name.root, fields))
        return self.names[name]

    def concurrent(self, node: Node) -> None:
        """Any statement but those that make a scope."""
        is_process = kind(node).endswith("process_statement")
        if not is_process and kind(node) in ("psl_default_clock", "psl_declaration"):
            return
        context = self._process(node, is_implicit=not is_process)
        if is_process:
            if names := tree.sensitivity(node):
                self._add("sensitivity", node, context, self._reads(names, context))
            self._sequence(node, context)
        elif kind(node).startswith("psl_"):
            reads = self._reads(tree.psl_expressions(node), context)
            # GHDL keeps one node for all equal expressions in PSL, wherever they stand.
            reads.names = dict.fromkeys(reads.names, tree.place(node)[1])
            self._add("assertion", node, context, reads)
        else:
            self._statement(node, context)

    def guard(self, signal: Node) -> None:
        context = self._process(get(signal, "block_statement"), is_implicit=True)
        reads = self._reads([get(signal, "guard_expression")], context)
        self._add("assignment", signal, context, reads, [self.reference(ObjectName(signal, True))])

    def associations(self, node: Node, ports: Node) -> list[Association]:
        """Of the port map of `node`, to the ports that `ports` declares."""
        location = Location(*tree.place(node))
        context = _Context(Process("", location, is_implicit=True), {})
        found = []
        for each, port in associated(node, "port_map_aspect_chain", ports, "port_chain"):
            actual, indices = get(each, "actual"), list[Node]()
            name = self._resolver.resolve(actual, {}, indices)
            reads = self._reads(indices if name and name.is_signal else [actual], context)
            formal = get(each, "formal")
            found.append(
                Association(
                    tree.name(port),
                    self._resolver.resolve(formal, {}, []) if formal else None,
                    self.reference(name) if name and name.is_signal else None,
                    any(kind(get(each, side)) == "function_call" for side in _CONVERSIONS),
                    self._add("association", each if tree.place(each)[1] else node, context, reads),
                )
            )
        return found

    def _process(self, node: Node, *, is_implicit: bool) -> _Context:
        label = tree.name(node, "label" if tree.has(node, "label") else "identifier")
        self.body.processes.append(Process(label.lower(), Location(*tree.place(node)), is_implicit))
        return _Context(self.body.processes[-1], {})

    def _sequence(self, node: Node, context: _Context) -> None:
        for each in chain(node, "declaration_chain"):
            if (bounds := self._reads(_bounds_of(each), context)).names:
                self._add("other", each, context, bounds)
            if kind(each) in ("variable_declaration", "constant_declaration"):
                reads = self._reads([get(each, "default_value")], context, is_value=True)
                if reads.names:
                    self._add(
                        "variable", each, context, reads, [self.reference(ObjectName(each, False))]
                    )
        for each in chain(node, "sequential_statement_chain"):
            self._statement(each, context)

    def _statement(self, node: Node, context: _Context) -> None:
        what = kind(node)
        if tree.has(node, "target"):
            self._assignment(node, context)
        elif tree.has(node, "procedure_call"):
            self._call(node, get(node, "procedure_call"), context)
        elif what == "if_statement":
            while node:
                if condition := get(node, "condition"):
                    inner = self._under("condition", node, [condition], context)
                    context = replace(inner, is_otherwise=True)
                self._sequence(node, inner if condition else context)
                node = get(node, "else_clause")
        elif what == "case_statement":
            inner = self._under("condition", node, [get(node, "expression")], context)
            for choice in chain(node, "case_statement_alternative_chain"):
                for each in chain(choice, "associated_chain"):
                    self._statement(each, inner)
        elif what == "while_loop_statement":
            self._sequence(node, self._under("loop", node, [get(node, "condition")], context))
        elif what == "for_loop_statement":
            subtype = get(get(node, "parameter_specification"), "type")
            bounds = [optional(subtype, "range_constraint")]
            self._sequence(node, self._under("condition", node, bounds, context))
        elif what == "wait_statement":
            context.process.has_wait = True
            awaited = [*tree.sensitivity(node), get(node, "condition_clause")]
            reads = self._reads([*awaited, get(node, "timeout_clause")], context)
            self._add("wait", node, context, reads)
        elif tree.has(node, "report_expression"):
            reads = self._reads([optional(node, each) for each in _CHECKS], context)
            self._add("assertion", node, context, reads)
        elif what in ("return_statement", "exit_statement", "next_statement"):
            expression = optional(node, "expression") or optional(node, "condition")
            self._add("other", node, context, self._reads([expression], context))

    def _under(self, what: Kind, node: Node, tested: list[Node], context: _Context) -> _Context:
        number = len(self.body.statements)
        self._add(what, node, context, self._reads(tested, context))
        return replace(context, guard=number, is_otherwise=False)

    def _assignment(self, node: Node, context: _Context) -> None:
        indices = [optional(node, "reject_time_expression")]
        target = get(node, "target")
        targets = [self.reference(name) for name in self._targets(target, context, indices)]
        values: list[Node] = []
        is_delayed = _gather_alternatives(node, values, indices)
        reads = self._reads(values, context, is_value=kind(target) != "aggregate")
        self._reads(indices, context, reads)
        reads.is_delayed = is_delayed
        if guard := self._resolver.resolve(optional(node, "guard"), {}, []):
            reads.names[self.reference(guard)] = tree.place(target)[1]
        what: Kind = "variable" if "variable" in kind(node) else "assignment"
        self._add(
            "force" if tree.has(node, "force_mode") else what, target, context, reads, targets
        )

    def _targets(self, node: Node, context: _Context, indices: list[Node]) -> Iterator[ObjectName]:
        if kind(node) == "aggregate":
            for choice in chain(node, "association_choices_chain"):
                if inner := get(choice, "associated_expr"):
                    yield from self._targets(inner, context, indices)
        elif name := self._resolver.resolve(node, context.bindings, indices):
            yield name
        else:
            indices.append(node)

    def _call(self, node: Node, call: Node, context: _Context) -> None:
        reads = _Reads(calls=[call])
        targets = []
        is_followed = self._is_followed(get(call, "implementation"))
        for each, formal in arguments_of(call):
            actual, indices = get(each, "actual"), list[Node]()
            mode = layout.PORT_MODES[tree.small(formal, "mode")] if tree.has(formal, "mode") else ""
            name = self._resolver.resolve(actual, context.bindings, indices)
            if name and mode != "in":
                targets.append(self.reference(name))
            # The procedure's own statements tell where it reads a signal.
            is_unread = name and (mode == "out" or (is_followed and kind(formal) in PORTS))
            self._reads(indices if is_unread else [actual], context, reads)
        self._add("call", node, context, reads, targets)

    def _reads(
        self,
        nodes: Iterable[Node],
        context: _Context,
        reads: _Reads | None = None,
        *,
        is_value: bool = False,
    ) -> _Reads:
        """With `is_value`, each of `nodes` that is a bare name is copied to the target."""
        reads = reads or _Reads()
        pending = [node for node in nodes if node]
        values = len(pending) if is_value else 0
        for position, node in enumerate(pending):
            what = kind(node)
            if what in ("character_literal", "enumeration_literal"):
                reads.literals.add(tree.name(node))
            elif _is_static(node):
                continue
            elif name := self._resolver.resolve(node, context.bindings, pending):
                reads.names.setdefault(number := self.reference(name), tree.place(node)[1])
                reads.copies += [number] * (position < values)
            elif what in _SIGNAL_ATTRIBUTES or what in _PREFIXED:
                pending += [get(node, "prefix"), *operands(node)]
                pending += tree.fixed_list(node, "index_list") if what == "indexed_name" else ()
                pending += [get(node, "suffix")] if what == "slice_name" else ()
                if what == "event_attribute":
                    self._note_edge(get(node, "prefix"), None, context, reads)
            elif what == "range_expression":
                pending += [get(node, "left_limit"), get(node, "right_limit")]
            elif what == "attribute_name":
                pending.append(get(node, "named_entity"))
            else:
                pending += operands(node)
                if what == "function_call":
                    self._note_call(node, context, reads)
        return reads

    def _note_call(self, call: Node, context: _Context, reads: _Reads) -> None:
        reads.calls.append(call)
        called = subprogram_of(get(call, "implementation"))
        if called.name in _EDGES and called.library in ("ieee", "std"):
            for each, _ in arguments_of(call):
                self._note_edge(get(each, "actual"), _EDGES[called.name], context, reads)

    def _note_edge(self, node: Node, rises: bool | None, context: _Context, reads: _Reads) -> None:
        if name := self._resolver.resolve(node, context.bindings, []):
            reads.edges.append((self.reference(name), rises))

    def _add(
        self, what: Kind, node: Node, context: _Context, reads: _Reads, targets: Iterable[int] = ()
    ) -> Statement:
        file, line = tree.place(node)
        lines = [
            line,
            *reads.names.values(),
            *(tree.place(call)[1] or line for call in reads.calls),
        ]
        statement = Statement(
            what,
            file,
            range(min(lines), max(lines) + 1),
            context.process,
            tuple(targets),
            tuple(reads.names.items()),
            tuple(reads.copies),
            context.guard,
            context.is_otherwise,
            reads.is_delayed,
            tuple(
                dict.fromkeys(subprogram_of(get(each, "implementation")) for each in reads.calls)
            ),
            context.callers,
        )
        number = len(self.body.statements)
        self.body.statements.append(statement)
        for clock, rises in reads.edges:
            edge = (clock, reads.literals & {"'0'", "'1'"} != {"'0'"} if rises is None else rises)
            if edge not in context.process.clocks:
                context.process.clocks.append(edge)
        for call in reads.calls:
            if self._is_followed(get(call, "implementation")):
                self._follow(call, number, context)
        return statement

    def _follow(self, call: Node, caller: int, context: _Context) -> None:
        """Once for each process and set of signals. Other parameters count as variables."""
        subprogram = get(call, "implementation")
        body = get(subprogram, "subprogram_body")
        # The body's statements name its own copies of the parameters.
        specification = get(body, "subprogram_specification")
        own = {tree.name(n): n for n in chain(specification, "interface_declaration_chain")}
        bindings = dict(context.bindings) if not is_elaborated(subprogram) else {}
        for each, formal in arguments_of(call):
            actual, parameter = get(each, "actual"), own[tree.name(formal)]
            name = self._resolver.resolve(actual, context.bindings, [])
            if kind(formal) not in PORTS:
                if (reads := self._reads([actual], context, is_value=True)).names:
                    self._pass(actual, reads, ObjectName(parameter, False), context)
            elif name and tree.small(each, "whole_association_flag"):
                bindings[formal] = bindings[parameter] = self._resolver.viewed(name, formal)
            elif name:
                # One field at a time: only the call tells of this signal.
                self._pass(
                    actual, self._reads([actual], context), ObjectName(parameter, False), context
                )
        given = {tree.name(formal) for _, formal in arguments_of(call)}
        for parameter in (own[name] for name in own if name not in given):
            default = optional(parameter, "default_value")
            if (reads := self._reads([default], context, is_value=True)).names:
                self._add(
                    "variable",
                    default,
                    context,
                    reads,
                    [self.reference(ObjectName(parameter, False))],
                )
        key = (context.process, subprogram, tuple(bindings.items()))
        is_new = key not in self._followed
        callers = self._followed.setdefault(key, [])
        callers.append(caller)
        if is_new:
            self._sequence(body, _Context(context.process, bindings, callers=callers))

    def _pass(self, actual: Node, reads: _Reads, parameter: ObjectName, context: _Context) -> None:
        only_names = _Reads(reads.names, reads.copies)
        self._add("parameter", actual, context, only_names, [self.reference(parameter)])

    def _is_followed(self, subprogram: Node) -> bool:
        return touches_signals(subprogram) and (
            subprogram_of(subprogram).library not in self._opaque_libraries
        )


def _bounds_of(declaration: Node) -> list[Node]:
    """The ranges that a declaration's own subtype is given, which may be read from signals."""
    subtype = optional(declaration, "subtype_indication")
    has_indices = tree.has(subtype, "index_constraint_list")
    ranges = tree.fixed_list(subtype, "index_constraint_list") if has_indices else [subtype]
    return [optional(each, "range_constraint") for each in ranges]


def _is_static(node: Node) -> bool:
    field = "expr_staticness"
    return tree.has(node, field) and tree.small(node, field) >= layout.GLOBALLY_STATIC


def _gather_alternatives(node: Node, values: list[Node], choosers: list[Node]) -> bool:
    """The values that an assignment can give, and what picks one. True if one comes `after`."""
    chains = tree.fields_among(node, _ALTERNATIVES)
    is_selected = any(name.startswith("selected") for name in chains)
    is_delayed = False
    for name in tree.fields_among(node, _PIECES):
        if piece := get(node, name):
            chooses = name in ("condition", "time") or (is_selected and name == "expression")
            (choosers if chooses else values).append(piece)
            is_delayed |= name == "time"
    for each in (each for name in chains for each in chain(node, name)):
        is_delayed |= _gather_alternatives(each, values, choosers)
    return is_delayed
