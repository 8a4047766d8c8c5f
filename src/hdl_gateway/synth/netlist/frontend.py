"""Running GHDL on a design."""

import asyncio
import re
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.design.request import DesignSources
from hdl_gateway.design.sources import SourceText
from hdl_gateway.ghdl.installation import find_ghdl
from hdl_gateway.ghdl.output import parse_diagnostics
from hdl_gateway.hdl.diagnostics import Diagnostic
from hdl_gateway.synth.netlist import numeric_fixes
from hdl_gateway.synth.netlist.gates import Module, parse_dump
from hdl_gateway.synth.scratch import Scratch
from hdl_gateway.toolchain.process import Completed
from hdl_gateway.vhdl.text import has_matching_case, reports_as_assertions, sensitivity_at

MAX_NETLIST_BYTES = 512 * 2**20

MATCHING_CASE = (
    "GHDL 5 leaves out a choice with '-' in `case?` or `select?`, so its netlist is wrong. "
    "Write the choices as `if` with `?=` or std_match."
)

_OPTIONS = ["-frelaxed", "-fsynopsys", "--mb-comments", "-fno-caret-diagnostics"]
_OPTIONS += ["-fmax-errors=1000"]
# Attributes for a vendor's tool, and names that hide others, say nothing about the hardware.
_WARNINGS = ["-Wsensitivity", "-Wno-hide", "-Wno-unhandled-attribute", "-Wno-unkept-attribute"]
# With -dm2 memories stay registers, so a proof does not rest on GHDL's reading of their ports.
_FORMAL_OPTIONS = ["--no-assert-cover", "-dm2"]
_STATIC_REPORT = re.compile(r"\((?:assert|assertion|report) (\w+)\): ")


@dataclass(frozen=True)
class Synthesised:
    messages: list[Diagnostic]
    # None if GHDL rejected the design.
    top: Module | None


class Frontend:
    """GHDL reads copies of the sources: the very text that the cache is keyed on."""

    def __init__(
        self, design: DesignSources, scratch: Scratch, root: Path, *, formal: bool
    ) -> None:
        self.design, self.scratch, self._formal = design, scratch, formal
        self._ghdl = find_ghdl("Synthesis").path
        self._cwd = root if design.may_read_files else scratch.folder
        self._options = [f"--std={design.standard}", f"--workdir={scratch.folder}", *_OPTIONS]
        self._options += ["-fpsl"] if formal else []
        self._generics = [f"-g{name}={value}" for name, value in design.generics]
        self._unit = [design.top, *filter(None, [design.architecture])]
        self._is_made = False
        sources = design.sources
        if formal:
            sources = tuple(_for_proof(each, design.standard) for each in sources)
            package = numeric_fixes.package_text(design.standard)
            sources += (
                SourceText("numeric_std.vhd", numeric_fixes.LIBRARY, design.standard, package),
            )
        self._synthesised: dict[str, Completed] = {}
        self._copies = {
            str(scratch.folder / f"{index}{Path(each.name).suffix.lower()}"): each
            for index, each in enumerate(sources)
        }
        for path, source in self._copies.items():
            Path(path).write_bytes(source.text.encode("latin-1"))

    async def fingerprint(self) -> str:
        """All that GHDL makes of the design, whatever files it read for that."""
        done, path = await self._synthesise("dump")
        text = await asyncio.to_thread(path.read_text, "latin-1") if not done.status else ""
        return (done.output + text).replace(str(self.scratch.folder), "")

    async def netlist(self) -> Synthesised:
        done, path = await self._synthesise("dump")
        said = parse_diagnostics(done.output)
        messages = [self._restate(each) for each in said if not self._is_false_alarm(each)]
        if not done.status:
            text = await asyncio.to_thread(path.read_text, "latin-1")
            return Synthesised(messages, await asyncio.to_thread(parse_dump, text, self._file_name))
        if any(each.severity == "error" for each in messages):
            return Synthesised(messages, None)
        if "GHDL Bug" in done.output or done.status < 0:
            raised = re.findall(r"(?m)^raised .*", done.output) or [f"status {done.status}"]
            raise GatewayError(
                f"GHDL crashed on {self.design.top} ({excerpt(raised[0])}), which says nothing "
                "about the design. To find the construct, check its entities one by one."
            )
        rest = " ".join(line for line in done.output.splitlines() if not parse_diagnostics(line))
        text = excerpt(self._own_names(rest.replace(f"{self._ghdl}:", "")), 1000)
        raise GatewayError(f"GHDL rejected {self.design.top}: {text}")

    async def verilog(self) -> str | None:
        """GHDL's own Verilog, if it can write any, less the comments that name our copies."""
        done, path = await self._synthesise("verilog")
        if done.status:
            return None
        return re.sub(r"(?m)^  /\* .* \*/$", "", await asyncio.to_thread(path.read_text, "latin-1"))

    async def elaborate(self, option: str) -> str:
        """What the simulator prints, which knows the names and types that a netlist has lost."""
        work = f"--work={self.design.library}"
        if not self._is_made:
            for library, paths in self._by_library():
                await self._run("-i", f"--work={library}", *paths)
            await self._run("-m", work, *self._unit)
            self._is_made = True
        options = [*self._generics, option, "--stop-time=0fs", "--assert-level=none"]
        return (await self._run("-r", work, *self._unit, *options)).output

    async def _synthesise(self, form: str) -> tuple[Completed, Path]:
        path = self.scratch.folder / f"netlist.{form}"
        if form in self._synthesised:
            return self._synthesised[form], path
        options = _FORMAL_OPTIONS if self._formal else ["--no-formal"]
        files = [word for name, paths in self._by_library() for word in (f"--work={name}", *paths)]
        done = await self._run(
            "--synth",
            *(*_WARNINGS, f"--out={form}", f"-o={path}"),
            *(*options, *self._generics, *files, f"--work={self.design.library}"),
            *("-e", *self._unit),
        )
        if not done.status and path.stat().st_size > MAX_NETLIST_BYTES:
            raise GatewayError("The design's netlist is too large to read. Take a smaller top.")
        self._synthesised[form] = done
        return done, path

    async def _run(self, command: str, *arguments: str) -> Completed:
        return await self.scratch.run([self._ghdl, command, *self._options, *arguments], self._cwd)

    def _by_library(self) -> list[tuple[str, list[str]]]:
        def library(path: str) -> str:
            return self._copies[path].library

        ordered = sorted(self._copies, key=library)
        return [(name, list(paths)) for name, paths in groupby(ordered, library)]

    def _file_name(self, path: str) -> str:
        return self._copies[path].name if path in self._copies else path

    def _own_names(self, text: str) -> str:
        copy = rf"{re.escape(str(self.scratch.folder))}[/\\]\d+\.\w+"
        return re.sub(copy, lambda match: self._file_name(match[0]), text)

    def _is_false_alarm(self, diagnostic: Diagnostic) -> bool:
        """GHDL misses a signal in a sensitivity list that names its fields or elements."""
        if not diagnostic.message.endswith("[-Wsensitivity]"):
            return False
        missing = re.search(r'signal "(.*)" is missing', diagnostic.message)
        source = self._copies.get(diagnostic.file)
        return not (missing and source) or missing[1] in sensitivity_at(
            source.text, diagnostic.line
        )

    def _restate(self, diagnostic: Diagnostic) -> Diagnostic:
        severity = diagnostic.severity
        message = self._own_names(diagnostic.message)
        source = self._copies.get(diagnostic.file)
        if source and "meta-value is ignored" in message and has_matching_case(source.text):
            message = MATCHING_CASE
        if report := _STATIC_REPORT.match(diagnostic.message):
            severity = report[1].replace("failure", "error")
        return replace(
            diagnostic,
            file=self._file_name(diagnostic.file),
            severity=severity,
            message=message,
        )


def _for_proof(source: SourceText, standard: str) -> SourceText:
    text = numeric_fixes.with_numeric_fixes(reports_as_assertions(source.text), standard)
    return replace(source, text=text)
