"""Running GHDL on a design."""

import asyncio
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from hdl_gateway.core.errors import CrashError, DesignError, LimitError, excerpt
from hdl_gateway.design.request import DesignSources
from hdl_gateway.design.sources import SourceText
from hdl_gateway.ghdl.command import Compiler
from hdl_gateway.ghdl.installation import find_ghdl
from hdl_gateway.ghdl.output import (
    has_crashed,
    parse_diagnostics,
    raised_exception,
    static_report_severity,
)
from hdl_gateway.ghdl.overlay import SourceCopies
from hdl_gateway.hdl.diagnostics import Diagnostic
from hdl_gateway.synth.netlist import numeric_fixes
from hdl_gateway.synth.netlist.elaboration import LazyElaboration
from hdl_gateway.synth.netlist.gates import Module, parse_dump
from hdl_gateway.synth.scratch import Scratch
from hdl_gateway.toolchain.process import Completed
from hdl_gateway.vhdl.assertions import reports_as_assertions
from hdl_gateway.vhdl.tokens import occurrences, tokens

MAX_NETLIST_BYTES = 512 * 2**20
MAX_ERRORS = 1000

_MATCHING_CASE = (
    "GHDL 5 leaves out a choice with '-' in `case?` or `select?`, so its netlist is wrong. "
    "Write the choices as `if` with `?=` or std_match."
)


@dataclass(frozen=True)
class SynthesisOutput:
    messages: list[Diagnostic]
    # Further ones, each of which makes the netlist wrong.
    lost_choices: list[Diagnostic]
    # None if GHDL rejected the design.
    top: Module | None


class Frontend:
    """GHDL reads copies of the sources: the very text that the cache is keyed on."""

    def __init__(
        self,
        design: DesignSources,
        scratch: Scratch,
        elaboration: LazyElaboration,
        root: Path,
        *,
        for_proof: bool,
    ) -> None:
        self.design, self.scratch, self.elaboration = design, scratch, elaboration
        self._for_proof = for_proof
        self._cwd = root if design.may_read_files else scratch.folder
        program = find_ghdl("Synthesis").path
        self._compiler = Compiler(
            program, design.standard, scratch.folder, psl=for_proof, max_errors=MAX_ERRORS
        )
        sources = design.sources
        if for_proof:
            sources = tuple(_for_proof(each, design.standard) for each in sources)
            package = numeric_fixes.package_text(design.standard)
            sources += (
                SourceText("numeric_std.vhd", numeric_fixes.LIBRARY, design.standard, package),
            )
        self._synthesised: dict[str, Completed] = {}
        self._copies = SourceCopies(scratch.folder)
        self._files: dict[str, list[str]] = defaultdict(list)
        for each in sources:
            copy = self._copies.add(each.name, each.text, Path(each.name).suffix.lower())
            self._files[each.library].append(str(copy))

    async def fingerprint(self) -> str:
        """All that GHDL makes of the design, whatever files it read for that."""
        done, path = await self._synthesise("dump")
        text = await asyncio.to_thread(path.read_text, "latin-1") if not done.status else ""
        return (done.output + text).replace(str(self.scratch.folder), "")

    async def netlist(self) -> SynthesisOutput:
        done, path = await self._synthesise("dump")
        messages, lost = list[Diagnostic](), list[Diagnostic]()
        for each in map(self._restate, parse_diagnostics(done.output)):
            if self._is_lost_choice(each):
                lost.append(replace(each, message=_MATCHING_CASE))
            else:
                messages.append(each)
        if not done.status:
            text = await asyncio.to_thread(path.read_text, "latin-1")
            top = await asyncio.to_thread(parse_dump, text, self._file_name)
            return SynthesisOutput(messages, lost, top)
        if any(each.severity == "error" for each in messages):
            return SynthesisOutput(messages, lost, None)
        if has_crashed(done.output) or done.status < 0:
            raised = raised_exception(done.output) or f"status {done.status}"
            raise CrashError(
                f"GHDL crashed on {self.design.top} ({excerpt(raised)}), which says nothing "
                "about the design. To find the construct, check its entities one by one."
            )
        rest = " ".join(line for line in done.output.splitlines() if not parse_diagnostics(line))
        text = excerpt(
            self._copies.with_origins(rest.replace(f"{self._compiler.program}:", "")), 1000
        )
        raise DesignError(f"GHDL rejected {self.design.top}: {text}")

    async def verilog(self) -> str | None:
        """GHDL's own Verilog, if it can write any, less the comments that name our copies."""
        done, path = await self._synthesise("verilog")
        if done.status:
            return None
        return re.sub(r"(?m)^  /\* .* \*/$", "", await asyncio.to_thread(path.read_text, "latin-1"))

    async def _synthesise(self, form: str) -> tuple[Completed, Path]:
        path = self.scratch.folder / f"netlist.{form}"
        if form in self._synthesised:
            return self._synthesised[form], path
        design = self.design
        command = self._compiler.synthesise(
            sorted(self._files.items()),
            design.library,
            [design.top, *filter(None, [design.architecture])],
            design.generics,
            form=form,
            output=path,
            for_proof=self._for_proof,
        )
        done = await self.scratch.run(command, self._cwd)
        if not done.status and path.stat().st_size > MAX_NETLIST_BYTES:
            raise LimitError("The design's netlist is too large to read. Take a smaller top.")
        self._synthesised[form] = done
        return done, path

    def _file_name(self, path: str) -> str:
        return self._copies.origin(path) or path

    def _is_lost_choice(self, diagnostic: Diagnostic) -> bool:
        if "meta-value is ignored" not in diagnostic.message:
            return False
        found = tokens(self.design.text_of(diagnostic.file))
        return any(any(occurrences(found, word, "?")) for word in ("case", "select"))

    def _restate(self, diagnostic: Diagnostic) -> Diagnostic:
        reported = static_report_severity(diagnostic)
        return replace(
            diagnostic,
            file=self._file_name(diagnostic.file),
            severity=reported.replace("failure", "error") if reported else diagnostic.severity,
            message=self._copies.with_origins(diagnostic.message),
        )


def _for_proof(source: SourceText, standard: str) -> SourceText:
    text = numeric_fixes.with_numeric_fixes(reports_as_assertions(source.text), standard)
    return replace(source, text=text)
