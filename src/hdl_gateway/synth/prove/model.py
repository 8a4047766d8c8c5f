"""A flat netlist as a machine that takes one step for each clock cycle, written for Yosys's `sat`.

Whatever the design leaves open is free, so a proof holds for every choice: a register without an
initial value, an X or Z, a signal without a driver, a division by zero.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from hdl_gateway.core.errors import UnsupportedError
from hdl_gateway.hdl.types import Enumeration, Integer
from hdl_gateway.synth.check.loops import find_loops
from hdl_gateway.synth.netlist.declarations import BitField, NetlistNames, SignalTypes
from hdl_gateway.synth.netlist.gates import EDGES, PROPERTIES, REGISTERS, WIRING, Gate, Module, Net
from hdl_gateway.synth.netlist.verilog import GateWriter, binary, is_expression

_DIVISIONS = ("udiv", "sdiv", "umod", "smod", "srem")
_COMPARISONS = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
_FREE = ("anyconst", "anyseq")


@dataclass(frozen=True)
class ProofClock:
    net: Net
    bit: int
    is_rising: bool


class StateMachine:
    def __init__(self, flat: Module, names: NetlistNames, types: SignalTypes) -> None:
        self.flat, self._names, self._types = flat, names, types
        self.assertions, self.assumptions, self.covers = (
            flat.of_kind(kind) for kind in ("assert", "assume", "cover")
        )
        self._clocks = {gate: self._clock_of(gate) for gate in flat.of_kind(*REGISTERS)}
        self._relevant = self.logic_of([gate.inputs[0] for gate in flat.of_kind(*PROPERTIES)])
        ordered = (self._clocks.get(gate) for gate in [*self._relevant, *self._clocks])
        self.clock = next(filter(None, ordered), None)

    def require_faithful(self) -> None:
        """Refuses unless all that the properties depend on is exact in this model."""
        # GHDL drops the clock of a one-cycle assumption, so it could belong to any of them.
        clocks = {(each.net, each.bit) for each in self._clocks.values() if each}
        if self.assumptions and len(clocks) > 1:
            raise _refusal("assumptions and several clocks", self.assumptions[0])
        for gate in self._relevant:
            if gate in self._unfaithful:
                is_register = gate.kind in REGISTERS
                where = self.flat.drivers[gate.inputs[0]] if is_register else gate
                raise _refusal(self._unfaithful[gate], where)

    def logic_of(self, nets: Sequence[Net]) -> list[Gate]:
        return self.flat.cone(nets, lambda gate: gate.inputs[gate.kind in REGISTERS :])

    @cached_property
    def inexact_nets(self) -> set[Net]:
        """What a counterexample must leave out, such as another clock's registers."""
        return self._reached([n for gate in self._unfaithful for n in gate.outputs], None)

    def clock_bits(self, net: Net) -> list[int]:
        """The bits of a net that are the clock."""
        if not self.clock or net not in self._clock_wiring:
            return []
        clock = (self.clock.net, self.clock.bit)
        return [bit for bit in range(self.flat.widths[net]) if self.flat.origin(net, bit) == clock]

    def verilog(self, goals: Sequence[Gate], shown: Sequence[Net] = ()) -> str:
        """Its outputs, as far as they apply:

        `assumed`  whether the assumptions hold, and inputs and initial values fit their types
        `legal`    whether each register of an enumeration holds one of its literals
        `goals`    the condition of each goal, the first in bit 0
        `all_true` whether all the goals hold
        `reached`  for each goal, whether it has held in this step or before
        `repeats`  whether the state is one that it has been in before
        `shown`    the nets to show, the first in the highest bits
        """
        return "\n".join(_ModelWriter(self, goals, shown).lines()) + "\n"

    def input_limits(self) -> Iterator[str]:
        """An input takes only the values of its type, though its bits could hold more."""
        for name, net in zip(self.flat.input_names, self.flat.inputs, strict=True):
            for part in self._types.parts(name, self.flat.widths[net]):
                if _value_count(part) < 2**part.width:
                    yield _in_range(f"w{net}", part)

    @cached_property
    def stored_parts(self) -> list[tuple[Gate, BitField]]:
        """Each enumeration or integer that a register holds, with its offset in that register."""
        flat = self.flat
        # Not instances' ports, which may have a narrower range than the register behind them.
        named = [(gate.name, gate.outputs[0]) for gate in flat.of_kind("signal", "isignal")]
        found: dict[tuple[Gate, int], list[BitField]] = defaultdict(list)
        for name, net in [*named, *flat.ports]:
            for part in self._types.parts(self._names.path(name), flat.widths[net]):
                if not isinstance(part.type, Enumeration | Integer):
                    continue
                bits = [flat.origin(net, part.offset + bit) for bit in range(part.width)]
                source, offset = bits[0]
                register = flat.drivers.get(source)
                is_whole = bits == [(source, offset + bit) for bit in range(part.width)]
                if register and register.kind in REGISTERS and is_whole:
                    found[register, offset].append(replace(part, offset=offset))
        # Of several names for the same bits, the widest range is the safe one.
        widest = [(gate, max(parts, key=_value_count)) for (gate, _), parts in found.items()]
        return [(gate, part) for gate, part in widest if _value_count(part) < 2**part.width]

    def _clock_of(self, register: Gate) -> ProofClock | None:
        """None if logic makes the clock."""
        edge = self.flat.drivers.get(register.inputs[0])
        if not edge or edge.kind not in EDGES:
            return None
        is_rising = edge.kind == "posedge"
        net, bit = self.flat.origin(edge.inputs[0])
        while (gate := self.flat.drivers.get(net)) and gate.kind == "not":
            is_rising = not is_rising
            net, bit = self.flat.origin(gate.inputs[0], bit)
        return ProofClock(net, bit, is_rising) if net in self.flat.inputs else None

    @cached_property
    def _clock_wiring(self) -> set[Net]:
        return self._reached([self.clock.net], WIRING) if self.clock else set()

    def _reached(self, nets: list[Net], through: frozenset[str] | None) -> set[Net]:
        found = set(nets)
        for net in nets:
            for gate in self.flat.readers[net]:
                is_clocking = gate.kind in REGISTERS and net not in gate.inputs[1:]
                is_clocking |= gate.kind in EDGES
                if not is_clocking and (through is None or gate.kind in through):
                    nets += [each for each in gate.outputs if each not in found]
                    found.update(gate.outputs)
        return found

    @cached_property
    def _unfaithful(self) -> dict[Gate, str]:
        reasons = {}
        for gate in self.flat.gates:
            if gate.kind in REGISTERS and not self._clocks[gate]:
                reasons[gate] = "a clock that is made by logic"
            elif gate.kind in REGISTERS and self._clocks[gate] != self.clock:
                reasons[gate] = "several clocks, or both edges of one"
            elif gate.kind in EDGES or (
                gate.kind not in WIRING and any(map(self.clock_bits, gate.inputs))
            ):
                reasons[gate] = "a clock that is used as data"
            elif gate.kind in ("tri", "resolver", "inout", "iinout"):
                reasons[gate] = "a tri-state or inout signal"
            elif not (is_expression(gate) or gate.kind in (*REGISTERS, *PROPERTIES, *_FREE)):
                reasons[gate] = f"GHDL's {gate.kind!r} gate"
        for loop in find_loops(self.flat, through_resets=True):
            reasons.update(dict.fromkeys(loop, "a register that resets itself asynchronously"))
        return reasons


def _bounds(part: BitField) -> tuple[int, int]:
    if isinstance(part.type, Integer):
        return part.type.low, part.type.high
    if isinstance(part.type, Enumeration) and not part.type.logic_values:
        return 0, len(part.type.literals) - 1
    return 0, 2**part.width - 1


def _value_count(part: BitField) -> int:
    low, high = _bounds(part)
    return high - low + 1


def _in_range(wire: str, part: BitField) -> str:
    bits, bounds = f"{wire}[{part.offset} +: {part.width}]", _bounds(part)
    value = f"$signed({bits})" if bounds[0] < 0 else f"$signed({{1'b0, {bits}}})"
    low, high = (f"66'sh{bound % 2**66:x}" for bound in bounds)
    return f"{value} >= {low} && {value} <= {high}"


def _refusal(reason: str, gate: Gate) -> UnsupportedError:
    where = f" ({gate.place.file}:{gate.place.line})" if gate.place else ""
    return UnsupportedError(
        f"Nothing was proved: the properties depend on {reason}{where}. Proofs cover logic that "
        "runs on one edge of one clock input. Take such a part of the design as the top."
    )


def _all(conditions: Iterable[str]) -> str:
    return f"(&{{{', '.join(['!0', *conditions])}}})"


def _all_in_range(stored: Iterable[tuple[Gate, BitField]]) -> str:
    return _all(_in_range(f"state{gate.outputs[0]}", part) for gate, part in stored)


class _ModelWriter(GateWriter):
    def __init__(self, model: StateMachine, goals: Sequence[Gate], shown: Sequence[Net]) -> None:
        super().__init__(model.flat)
        self._model, self._goals, self._shown = model, goals, shown
        self._ports = ["input step"]
        self._states: list[tuple[str, int]] = []

    def lines(self) -> list[str]:
        model, widths = self._model, self.module.widths
        conditions = [gate.inputs[0] for gate in (*self._goals, *model.assumptions)]
        logic = model.logic_of([*conditions, *self._shown])
        gates = [gate for gate in logic if widths[gate.outputs[0]]]
        self._ports += [self.declare("input", net) for net in self.module.inputs if widths[net]]
        body = [f"{self.declare('wire', gate.outputs[0])};" for gate in gates]
        body += [line for gate in gates for line in self._statements(gate)]
        limits = [*model.input_limits(), *map(self._condition, model.assumptions)]
        present = set(gates)
        stored = [(gate, part) for gate, part in model.stored_parts if gate in present]
        starts = _all_in_range(each for each in stored if each[0].kind in ("dff", "adff"))
        states = _all_in_range(each for each in stored if isinstance(each[1].type, Enumeration))
        body += [
            "reg is_first = 1; always @(posedge step) is_first <= 0;",
            self._output("assumed", 1, _all([*limits, f"!is_first || {starts}"])),
            self._output("legal", 1, states),
        ]
        body += self._goal_outputs() if self._goals else self._repeats()
        if self._shown:
            width = sum(widths[net] for net in self._shown)
            body += [self._output("shown", width, f"{{{', '.join(map(self.wire, self._shown))}}}")]
        return [f"module model({', '.join(self._ports)});", *body, "endmodule"]

    def _output(self, name: str, width: int, value: str) -> str:
        self._ports.append(f"output [{width - 1}:0] {name}")
        return f"assign {name} = {value};"

    def _free(self, net: Net) -> str:
        self._ports.append(self.declare("input", net, f"free{net}"))
        return f"free{net}"

    def _statements(self, gate: Gate) -> Iterator[str]:
        net = gate.outputs[0]
        if gate.kind in REGISTERS or gate.kind == "anyconst":
            value = f"state{net}"
            self._states.append((value, self.module.widths[net]))
            yield f"{self.declare('reg', net, value)};"
            if gate.kind.startswith("i"):
                bits = self.literal(gate.inputs[-1]).replace("z", "x")
                yield f"initial {value} = {binary(bits)};"
            following = value if gate.kind == "anyconst" else self._next(gate)
            yield f"always @(posedge step) {value} <= {following};"
            value = self._under_reset(gate, value)
        elif gate.kind == "anyseq" or (gate.kind in WIRING and not any(gate.inputs)):
            value = self._free(net)
        elif gate.is_constant and re.search("[xz]", bits := self.module.constant_bits(gate)):
            ones, unknown = (bits.translate(str.maketrans("01xz", to)) for to in ("0100", "0011"))
            value = f"{binary(ones)} | {binary(unknown)} & {self._free(net)}"
        elif doubt := self._doubt(gate):
            yield f"{self.declare('wire', net, f'doubted{net}')} = {self.expression(gate)};"
            value = f"{doubt} ? {self._free(net)} : doubted{net}"
        else:
            value = self.expression(gate)
        yield f"assign {self.wire(net)} = {value};"

    def _doubt(self, gate: Gate) -> str:
        """When GHDL's gate may differ from the simulator, where `numeric_fixes` does not reach.

        That is when it cuts a number to fit a comparison, or the result of a signed division.
        """
        if gate.kind in _DIVISIONS:
            return f"!{self.wire(gate.inputs[1])}"
        drivers = (self.module.drivers.get(net) for net in gate.inputs)
        own = [each for each in drivers if each and each.place == gate.place]
        if gate.kind == "strunc" and any(each.kind in _DIVISIONS for each in own):
            return self._loses_bits(gate)
        if gate.kind in _COMPARISONS:
            return " || ".join(filter(None, map(self._loses_bits, own)))
        return ""

    def _loses_bits(self, gate: Gate) -> str:
        width = self.module.widths[gate.outputs[0]]
        if gate.kind in ("utrunc", "strunc"):
            whole, read = self.wire(gate.inputs[0]), "$signed" if gate.kind == "strunc" else ""
            return f"{read}({whole}) != {read}({whole}[{width - 1}:0])"
        if gate.kind in ("const_UB32", "const_SB32") and width < 32:
            shifted = gate.parameters[0] + (2 ** (width - 1) if gate.kind == "const_SB32" else 0)
            return "1" if shifted % 2**32 >> width else ""
        return ""

    def _next(self, register: Gate) -> str:
        return self._under_reset(register, self.wire(register.inputs[1]))

    def _under_reset(self, register: Gate, value: str) -> str:
        if not register.kind.endswith("adff"):
            return value
        return f"({self.wire(register.inputs[2])} ? {self.wire(register.inputs[3])} : {value})"

    def _condition(self, gate: Gate) -> str:
        """GHDL registers an assertion in a clocked process, where a reset could then erase it."""
        net = gate.inputs[0]
        driver = self.module.drivers.get(net)
        is_own_register = (
            driver is not None
            and driver.kind in ("idff", "iadff")
            and self.module.readers[net] == [gate]
            and net not in self.module.outputs
            and self.literal(driver.inputs[-1]) == "1"
        )
        return self._next(driver) if driver and is_own_register else self.wire(net)

    def _goal_outputs(self) -> list[str]:
        count = len(self._goals)
        conditions = ", ".join(map(self._condition, reversed(self._goals)))
        lines = [self._output("goals", count, f"{{{conditions}}}")]
        if self._goals[0].kind == "assert":
            return [*lines, self._output("all_true", 1, "&goals")]
        return [
            *lines,
            f"reg [{count - 1}:0] earlier = 0;",
            "always @(posedge step) earlier <= reached;",
            self._output("reached", count, "earlier | goals"),
        ]

    def _repeats(self) -> list[str]:
        """The solver chooses a step at which to note the state, and later ones compare with it."""
        self._ports.append("input note")
        state = ", ".join(["1'b0", *(name for name, _ in self._states)])
        return [
            f"reg [{sum(width for _, width in self._states)}:0] noted;",
            "reg is_noted = 0, repeated = 0;",
            f"always @(posedge step) if (note) begin noted <= {{{state}}}; is_noted <= 1; end",
            "always @(posedge step) repeated <= repeats;",
            self._output("repeats", 1, f"repeated | is_noted & noted == {{{state}}}"),
        ]
