"""Proving assertions by bounded check and induction."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hdl_gateway.core.errors import CrashError, DesignError, UnsupportedError, excerpt
from hdl_gateway.design.request import DesignSources
from hdl_gateway.design.sources import SourceText
from hdl_gateway.hdl.time import NS, Time
from hdl_gateway.synth.netlist.declarations import NetlistNames, SignalTypes
from hdl_gateway.synth.netlist.frontend import Frontend
from hdl_gateway.synth.netlist.gates import PROPERTIES, Gate, Module, Net
from hdl_gateway.synth.prove.counterexample import CYCLE_NS, Counterexample
from hdl_gateway.synth.prove.model import StateMachine
from hdl_gateway.synth.replies import CoverEntry, ProofResult, PropertyEntry
from hdl_gateway.vhdl.assertions import hidden_assertion_lines, unread_report_line
from hdl_gateway.vhdl.psl import first_strong_operator
from hdl_gateway.vhdl.source import line_at, readable
from hdl_gateway.vhdl.tokens import occurrences, texts, tokens

COUNTEREXAMPLE = "counterexample.vcd"
MAX_LISTED = 20
# Cycles in which to look for a run that goes on for ever, if the depth is less.
_MIN_SEARCH = 20
_UNTYPED = (
    "The design could not be elaborated (design_describe tells why), so inputs and registers "
    "take any bits, also beyond the ranges of their types."
)
_FAILED = "model found for base case: FAIL!"


async def prove(flat: Module, frontend: Frontend, depth: int) -> ProofResult:
    design = frontend.design
    hidden = [
        f"{source.name}:{line}"
        for source in design.sources
        for line in hidden_assertion_lines(source.text)
    ]
    unchecked = {"not_checked_in_translate_off": hidden[:MAX_LISTED]} if hidden else {}
    if not flat.of_kind("assert"):
        raise DesignError(
            f"Nothing was proved: {design.top} has no assertion that depends on a signal. Add "
            "one, such as `assert always request -> next grant;` under a `default clock`, "
            "outside any translate_off region.",
            **unchecked,
        )
    await asyncio.to_thread(_refuse_misread_code, flat, design)
    elaborated = await frontend.elaboration.get()
    names, types = NetlistNames.of(elaborated), SignalTypes.of(elaborated)
    model = await asyncio.to_thread(StateMachine, flat, names, types)
    await asyncio.to_thread(model.require_faithful)
    result = await _Prover(model, frontend, names, depth).verdict(types)
    if result.verdict != "proved" and not elaborated:
        result = replace(result, note=" ".join(filter(None, [_UNTYPED, result.note])))
    return replace(result, not_checked_in_translate_off=hidden[:MAX_LISTED] or None)


def _refuse_misread_code(flat: Module, design: DesignSources) -> None:
    files = {gate.place.file for gate in flat.of_kind(*PROPERTIES) if gate.place}
    for source in design.sources:
        if line := _logic_position_line(source):
            raise UnsupportedError(
                f"Nothing was proved: {source.name}:{line} uses the position of a std_logic "
                "value, which GHDL synthesises as 0 or 1 and simulates as 2 or 3."
            )
        if line := unread_report_line(source.text):
            raise UnsupportedError(
                f"Nothing was proved: the report at {source.name}:{line} is not understood, so "
                "it would go unchecked. Write it as `assert false report …`."
            )
        # GHDL makes a check of `eventually!` that nothing can fail.
        if source.name in files and (offset := first_strong_operator(source.text)):
            line = line_at(source.text, offset)
            raise UnsupportedError(
                f"Nothing was proved: {source.name}:{line} has a strong PSL operator, and no "
                "bounded run can fail one. Give it a bound, as in `a -> next_e[1 to 8] (b)`."
            )


def _logic_position_line(source: SourceText) -> int | None:
    """Where `std_logic'pos` or `'val` is first used, in PSL too."""
    found = [] if source.mentions.words.isdisjoint(("pos", "val")) else tokens(source.text)
    for at in occurrences(found, "'"):
        prefix, _, attribute = texts(found, at - 1, 3)
        if prefix in ("std_logic", "std_ulogic") and attribute in ("pos", "val"):
            return line_at(source.text, found[at].span.start)
    return None


class _Prover:
    def __init__(
        self, model: StateMachine, frontend: Frontend, names: NetlistNames, depth: int
    ) -> None:
        self._model, self._names, self._depth = model, names, depth
        self._scratch = frontend.scratch
        self._design = frontend.design
        self._bounded = ProofResult(
            verdict="holds_to_depth",
            depth=depth,
            assertion_count=len(model.assertions),
            assumption_count=len(model.assumptions),
            assertions=self._entries(model.assertions),
        )

    async def verdict(self, types: SignalTypes) -> ProofResult:
        model, depth = self._model, self._depth
        question = f"-tempinduct -maxsteps {depth} -prove all_true 1"
        # Induction may start a state machine on a code that it does not use. Proving as well that
        # it never gets there rules that out.
        [log] = await self._solve(model.assertions, f"{question} -prove legal 1")
        if _FAILED in log and model.stored_parts:
            [log] = await self._solve(model.assertions, question)
        if _FAILED in log:
            cycles = int(re.findall(r"\[base case (\d+)\]", log)[-1])
            return await self._failure(cycles, types)
        is_inductive = "Induction step proven: SUCCESS!" in log
        if not is_inductive and "Reached maximum number of time steps" not in log:
            raise _unexpected(log)
        note = None
        if model.assumptions and not await self._assumptions_can_last():
            note = (
                f"The assumptions can be met for {depth} cycles, but no run was found that meets "
                "them for ever, so they may yet be contradictory. Try a greater depth."
            )
        elif not is_inductive:
            note = (
                f"Not a proof: nothing fails in the first {depth} cycles, but induction does not "
                "close. Try a greater depth, or add assertions that rule out unreachable states."
            )
        return replace(
            self._bounded,
            verdict="holds_to_depth" if note else "proved",
            note=note,
            cover_count=len(model.covers) or None,
            covers=await self._covers() or None,
        )

    def _entries(self, gates: Sequence[Gate]) -> list[PropertyEntry]:
        return [self._entry(gate) for gate in gates[:MAX_LISTED]]

    def _entry(self, gate: Gate) -> PropertyEntry:
        file, line, _ = gate.place or ("", 0, 0)
        text = "".join(self._design.text_of(file).split("\n")[line - 1 : line]).strip()
        name = gate.name if gate.is_named else (*gate.name[:-1], f"{gate.kind}_at_line_{line}")
        shown = excerpt(self._names.text(name))
        return PropertyEntry(
            name=shown, file=Path(file), line=line, text=excerpt(readable(text), 120)
        )

    async def _assumptions_can_last(self) -> bool:
        """Whether some run meets them and returns to an earlier state, so that it can loop."""
        search = max(self._depth, _MIN_SEARCH)
        endless, bounded = await self._solve(
            [], f"-seq {search} -set-at {search} repeats 1", f"-seq {self._depth}"
        )
        if not _is_satisfiable(bounded):
            raise DesignError(
                f"Nothing was proved: the assumptions are contradictory. No run of {self._depth} "
                "cycles meets them all, so every assertion would hold vacuously.",
                assumptions=self._entries(self._model.assumptions),
            )
        return _is_satisfiable(endless)

    async def _covers(self) -> list[CoverEntry]:
        if not (covers := self._model.covers[:MAX_LISTED]):
            return []
        questions = (
            f"-seq {self._depth} -set-at {self._depth} reached[{bit}] 1"
            for bit in range(len(covers))
        )
        logs = await self._solve(covers, *questions)
        return [
            CoverEntry(**vars(self._entry(gate)), reached=_is_satisfiable(log))
            for gate, log in zip(covers, logs, strict=True)
        ]

    async def _failure(self, cycles: int, types: SignalTypes) -> ProofResult:
        """Solves again with all signals, which the proof itself is faster without."""
        model = self._model
        trace = await asyncio.to_thread(Counterexample, model, self._names, types)
        shown = "goals,shown" if trace.nets else "goals"
        question = f"-seq {cycles} -set-at {cycles} all_true 0 -show {shown}"
        [log] = await self._solve(model.assertions, question, shown=trace.nets)
        goals, values = (
            re.findall(rf"(?m)^ +\d+ \\{name} .* ([01]+)$", log) for name in ("goals", "shown")
        )
        if len(goals) != cycles:
            raise _unexpected(log)
        text = await asyncio.to_thread(trace.vcd, values or [""] * cycles)
        (self._scratch.folder / COUNTEREXAMPLE).write_text(text, "utf-8")
        last = reversed(goals[-1])
        failed = [gate for gate, bit in zip(model.assertions, last, strict=True) if bit == "0"]
        note = None
        registers = model.logic_of([gate.inputs[0] for gate in failed])
        if any(gate.kind in ("dff", "adff") for gate in registers):
            note = (
                "Registers without an initial value may start with any value. If the design "
                "needs a reset first, say so: `assume reset = '1';`."
            )
        return replace(
            self._bounded,
            verdict="failed",
            failures=self._entries(failed),
            cycle=cycles - 1,
            time=Time((cycles - 1) * CYCLE_NS * NS),
            counterexample=self._scratch.folder / COUNTEREXAMPLE,
            not_in_counterexample=excerpt(", ".join(trace.left_out), 1000) or None,
            note=note,
        )

    async def _solve(
        self, goals: Sequence[Gate], *questions: str, shown: Sequence[Net] = ()
    ) -> list[str]:
        """What `sat` says to each question, under the assumptions."""
        folder = self._scratch.folder
        (folder / "model.v").write_text(await asyncio.to_thread(self._model.verilog, goals, shown))
        # Without -keepdc, a pass would choose values for registers that have no initial one.
        await self._scratch.yosys(
            "read_verilog -noopt model.v",
            "proc -norom -noopt",
            *("opt_expr -keepdc", "opt_merge -keepdc", "opt_clean", "wreduce -keepdc", "opt_clean"),
            *(f"tee -q -o {n}.log sat -set assumed 1 {each}" for n, each in enumerate(questions)),
        )
        return [(folder / f"{n}.log").read_text() for n in range(len(questions))]


def _is_satisfiable(log: str) -> bool:
    if "SAT solving finished" not in log:
        raise _unexpected(log)
    return "SAT solving finished - model found" in log


def _unexpected(log: str) -> CrashError:
    return CrashError(f"Nothing was proved: Yosys's answer is not understood: {log[-500:]}")
