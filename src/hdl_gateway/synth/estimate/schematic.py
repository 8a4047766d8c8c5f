"""A picture of one level of a design, laid out by Graphviz."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hdl_gateway.core.errors import (
    GatewayError,
    LimitError,
    NotFoundError,
    SetupError,
    did_you_mean,
    excerpt,
)
from hdl_gateway.hdl.paths import format_path, parse_path
from hdl_gateway.synth.netlist.declarations import NetlistNames
from hdl_gateway.synth.netlist.gates import (
    CONCATS,
    EDGES,
    INOUTS,
    INSTANCE,
    MEMORIES,
    REGISTERS,
    SIGNALS,
    WIRING,
    Gate,
    Module,
    Name,
    Net,
)
from hdl_gateway.synth.replies import Schematic
from hdl_gateway.synth.scratch import Scratch
from hdl_gateway.toolchain.process import find_program

PICTURE = "schematic.png"
MAX_GATE_BOXES = 40
MAX_BOXES = 80
MAX_WIRES = 200
# Viewers shrink a larger picture until its text cannot be read.
MAX_PIXELS = 3200

_SYMBOLS = {"add": "+", "sub": "−", "neg": "−", "mul": "×", "div": "÷", "mod": "mod", "rem": "rem"}
_SYMBOLS |= {"eq": "=", "ne": "≠", "lt": "<", "le": "≤", "gt": ">", "ge": "≥"}
_SYMBOLS |= {"lsl": "<<", "lsr": ">>", "asr": ">>>", "mux2": "mux", "mux4": "mux", "pmux": "case"}
_STYLES = {
    "port": 'shape=cds fillcolor="#eeeeee" margin="0.2,0.12"',
    "instance": 'shape=box fillcolor="#cfe2f3" penwidth=2 margin="0.2,0.2"',
    "register": 'shape=box fillcolor="#fff2cc"',
    "memory": 'shape=box3d fillcolor="#d9ead3"',
    "gate": 'shape=ellipse fillcolor=white margin="0.03,0.03" width=0.4 height=0.3',
}
_DETAILS: tuple[Literal["gates", "blocks"], ...] = ("gates", "blocks")
_LEGEND = "Blue: instance. Yellow: register. Green: memory. Grey: port. Thick: several bits."


@dataclass(eq=False)
class _Box:
    style: str
    label: str
    inputs: list[Net] = field(default_factory=list)


def find_dot() -> Path:
    return Path(find_program("dot", "Install Graphviz, or use `hdl-gateway serve --docker`."))


async def draw(top: Module, instance: str, names: NetlistNames, scratch: Scratch) -> Schematic:
    path, module = _level(top, instance, names)
    inside = [names.text(path + gate.name) for gate in module.of_kind(INSTANCE)]
    title = format_path((top.name, *names.path(path)))
    for detail in _DETAILS:
        drawing = _Drawing(module, path, names, with_gates=detail == "gates")
        if len(drawing.boxes) > (MAX_GATE_BOXES if detail == "gates" else MAX_BOXES):
            continue
        if len(wires := drawing.wires()) > MAX_WIRES:
            continue
        (scratch.folder / "level.dot").write_text(drawing.dot(title, wires), "utf-8")
        done = await scratch.run([find_dot(), "-Tpng", "-o", PICTURE, "level.dot"])
        if done.status:
            raise SetupError(f"Graphviz failed: {excerpt(done.output)}")
        header = (scratch.folder / PICTURE).read_bytes()[16:24]
        if max(int.from_bytes(header[:4]), int.from_bytes(header[4:])) <= MAX_PIXELS:
            legend = _LEGEND + " Dashed: through logic that is not drawn." * (detail == "blocks")
            picture = scratch.folder / PICTURE
            return Schematic(
                picture=picture, level=title, detail=detail, legend=legend, instances=inside
            )
    advice = "Draw one of its `instances` with `instance`" if inside else "Try smaller generics"
    raise LimitError(
        f"{title} is too large to draw legibly: it has {len(drawing.boxes)} ports, registers and "
        f"instances, and a picture holds {MAX_BOXES} with {MAX_WIRES} wires in {MAX_PIXELS} "
        f"pixels. {advice}, or see synth_resources for its size by instance.",
        instances=inside[:100],
    )


def _level(top: Module, instance: str, names: NetlistNames) -> tuple[Name, Module]:
    levels = {names.path(path): (path, module) for path, _, module in top.instances()}
    levels[()] = ((), top)
    wanted = parse_path(instance) if instance else ()
    if wanted not in levels and wanted[0] == top.name:
        wanted = wanted[1:]
    if wanted not in levels:
        known = [format_path(path) for path in levels if path]
        hint = did_you_mean(instance, known) or f" It has: {', '.join(known[:20]) or 'none'}."
        raise NotFoundError(f"{top.name} has no instance {excerpt(instance)!r}.{hint}")
    if not levels[wanted][1].place:
        raise GatewayError(f"{instance} is a component that is not bound, so it has no inside.")
    return levels[wanted]


class _Drawing:
    def __init__(
        self, module: Module, path: Name, names: NetlistNames, *, with_gates: bool
    ) -> None:
        self._module, self._path, self._names = module, path, names
        self._by_label: dict[tuple[str, str], _Box] = {}
        self.boxes: list[_Box] = []
        self._sources: dict[Net, _Box] = {}
        # The fields of a record port share a box, as do the registers of one signal.
        for name, net in zip(module.input_names, module.inputs, strict=True):
            self._sources[net] = self._shared("port", name[0])
        for name, net in zip(module.output_names, module.outputs, strict=True):
            self._shared("port", name[0]).inputs.append(net)
        for gate in module.gates:
            if box := self._box(gate, with_gates):
                is_port = gate.kind.startswith("mem")
                box.inputs += gate.inputs[is_port:]
                self._sources.update(dict.fromkeys(gate.outputs, box))

    def wires(self) -> dict[tuple[_Box, _Box], str]:
        """The Graphviz attributes of the one wire that stands for all between two boxes."""
        found = defaultdict(list)
        for box in self.boxes:
            for net in box.inputs:
                for source, name, bits, is_direct in self._trace(net):
                    # Nearly every register can keep its value; that is not worth a wire.
                    if source is not box or is_direct:
                        found[source, box].append((name, bits, is_direct))
        wires = {}
        for (source, box), strands in found.items():
            names = list(dict.fromkeys(name for name, _, _ in strands if name))
            names = [name for name in names if name not in (source.label, box.label)]
            text = "\n".join(names[:3] + ["…"] * (len(names) > 3))
            width = 2.2 if len(strands) > 1 or any(bits > 1 for _, bits, _ in strands) else 0.8
            style = "solid" if any(is_direct for *_, is_direct in strands) else "dashed"
            wires[source, box] = f"label={_quoted(text)} penwidth={width} style={style}"
        return wires

    def dot(self, title: str, wires: dict[tuple[_Box, _Box], str]) -> str:
        ids = {box: f"b{number}" for number, box in enumerate(self.boxes)}
        font = 'fontname="DejaVu Sans"'
        ports = [box for box in self.boxes if box.style == "port"]
        return "\n".join(
            [
                f"digraph {{ graph [rankdir=LR dpi=80 nodesep=0.2 ranksep=0.3 labelloc=t {font}",
                f"label={_quoted(title)}]; node [style=filled fontsize=12 {font}];",
                f'edge [fontsize=10 arrowsize=0.6 color="#555555" fontcolor="#0b5394" {font}];',
                *(f"{ids[b]} [label={_quoted(b.label)} {_STYLES[b.style]}];" for b in self.boxes),
                f"{{ rank=min; {' '.join(ids[box] for box in ports if not box.inputs)} }}",
                f"{{ rank=max; {' '.join(ids[box] for box in ports if box.inputs)} }}",
                *(f"{ids[a]} -> {ids[b]} [{style}];" for (a, b), style in wires.items()),
                "}",
            ]
        )

    def _shared(self, style: str, label: str) -> _Box:
        if (style, label) not in self._by_label:
            self._by_label[style, label] = self._add(style, label)
        return self._by_label[style, label]

    def _add(self, style: str, label: str) -> _Box:
        self.boxes.append(_Box(style, label))
        return self.boxes[-1]

    def _box(self, gate: Gate, with_gates: bool) -> _Box | None:
        module = self._module
        if gate.module:
            # GHDL appends the generics' values, or a hash of them, to the entity's name.
            entity = re.sub(r"(_\d+)*_[0-9a-f]{40}$", "", gate.module.name)
            return self._add("instance", f"{self._text(gate.name)}\n{entity}")
        if gate.kind in REGISTERS:
            return self._shared("register", self._stored_name(gate.outputs[0]))
        if gate.kind.startswith("mem"):
            while gate.kind not in MEMORIES:
                gate = module.drivers[gate.inputs[0]]
            name = self._text(gate.name) if gate.is_named else f"ROM {gate.name[-1][1:]}"
            return self._shared("memory", f"{name}\n{module.widths[gate.outputs[0]]} bits")
        if not with_gates or gate.is_constant or gate.kind in WIRING | EDGES | INOUTS:
            return None
        symbol = _SYMBOLS.get(gate.kind) or _SYMBOLS.get(gate.kind[1:]) or gate.kind
        drivers = (module.drivers.get(net) for net in gate.inputs)
        constants = [module.constant_bits(each) for each in drivers if each and each.is_constant]
        values = ", ".join(str(int(bits, 2)) if bits.isdigit() else "X" for bits in constants[:4])
        return self._add("gate", excerpt(f"{symbol} {values}".strip(), 24))

    def _text(self, name: Name) -> str:
        above = len(self._names.path(self._path))
        return format_path(self._names.path(self._path + name)[above:])

    def _stored_name(self, net: Net) -> str:
        """The signal or port that a register holds, or holds a part of."""
        nets = [net]
        for each in nets:
            readers = self._module.readers[each]
            if signals := [gate for gate in readers if gate.kind in SIGNALS and gate.is_named]:
                return self._text(signals[0].name)
            if each in self._module.outputs:
                return self._module.output_names[self._module.outputs.index(each)][0]
            nets += [gate.outputs[0] for gate in readers if gate.kind in CONCATS | {"extract"}]
        return f"register {net}"

    def _trace(self, start: Net) -> list[tuple[_Box, str, int, bool]]:
        """The boxes behind a net, each with a signal's name, a width and whether it is direct."""
        module, found = self._module, []
        waiting = [(start, 0, module.widths[start], "", True)]
        seen = set()
        while waiting:
            net, low, high, name, is_direct = waiting.pop()
            if low >= high or (net, low, high, is_direct) in seen:
                continue
            seen.add((net, low, high, is_direct))
            gate = module.drivers.get(net)
            if net in self._sources:
                found.append((self._sources[net], name, high - low, is_direct))
            elif gate and gate.kind in CONCATS:
                for part in reversed(gate.inputs):
                    width = module.widths[part]
                    waiting.append((part, max(low, 0), min(high, width), name, is_direct))
                    low, high = low - width, high - width
            elif gate and gate.kind == "extract":
                offset = gate.parameters[0]
                waiting.append((gate.inputs[0], low + offset, high + offset, name, is_direct))
            elif gate and gate.kind in SIGNALS:
                own = self._text(gate.name) if gate.is_named and is_direct else name
                waiting.append((gate.inputs[0], low, high, own, is_direct))
            elif gate:
                is_direct &= gate.kind in WIRING | EDGES | INOUTS
                waiting += [(each, 0, module.widths[each], name, is_direct) for each in gate.inputs]
        return found


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + escaped.replace("\n", "\\n") + '"'
