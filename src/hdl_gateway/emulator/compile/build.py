"""Keeps GHDL's own libraries in step with the ones that scripts see.

GHDL cannot mix standards, so all files are analysed as VHDL-2008 as soon as one needs it.
"""

import re
import subprocess
from collections.abc import Iterable
from dataclasses import replace
from itertools import count, groupby
from pathlib import Path

from hdl_gateway.core.errors import GatewayError, did_you_mean
from hdl_gateway.emulator.compile.libraries import Libraries, Library, Target
from hdl_gateway.emulator.compile.sources import (
    VENDOR_LIBRARIES,
    WORK_ELSEWHERE,
    Adjustments,
    CompiledFile,
    declares_component,
    escape_identifiers,
    named_libraries,
    relax,
    takes_image_of,
    types_with_escaped_literals,
    without_psl,
)
from hdl_gateway.emulator.engine.process import killed_by
from hdl_gateway.ghdl.installation import find_ghdl
from hdl_gateway.ghdl.output import parse_diagnostics
from hdl_gateway.toolchain.process import child_options

ANALYSIS_TIMEOUT_S = 600
# What Questa accepts by default.
_LENIENT = (
    *("-frelaxed", "-fsynopsys", "-fexplicit", "--mb-comments", "-fno-caret-diagnostics"),
    "-fpsl",
    *("-Wno-library", "-Wno-hide", "-Wno-shared", "-Wno-specs", "-Wno-pure"),
)
_IS_OUTDATED = re.compile(r"is obsoleted by|must be reanaly[sz]ed")
IS_PORT_MISMATCH = re.compile(r"cannot associate \w+ port")
_IS_EMPTY = re.compile(r"[^\n]*: design file is empty \(no design unit found\)\s*")
_COPY_NAME = re.compile(r"unit_\d+\.vhd")
_VERIFICATION_UNIT = re.compile(r"^ +v(?:unit|mode|prop) (\S+) ", re.MULTILINE)
_TOP_UNIT = re.compile(r"^ +(?:entity|configuration) (\S+) ", re.MULTILINE)


class AnalysisError(GatewayError):
    """The message is GHDL's output."""


class Build:
    def __init__(self, libraries: Libraries, folder: Path) -> None:
        self._libraries = libraries
        self._folder = folder
        self._copy = re.compile(rf"(?:{re.escape(str(folder))}/)?\bunit_(\d+)\.vhd")
        self._numbers = count()
        self._origins: dict[int, str] = {}
        self._latest_copies: dict[tuple[str, str], str] = {}
        # What GHDL's libraries now hold.
        self._names: dict[Library, str] | None = None
        self._is_2008 = False
        self._adjustments = Adjustments()
        self._absent = VENDOR_LIBRARIES
        # The texts that were analysed with `escape_identifiers`.
        self._escaped: set[str] = set()
        # The errors of files that compiled once, but no longer do.
        self.leftover_errors = ""

    def with_origins(self, output: str) -> str:
        """GHDL's text, with the user's file names in place of those of our copies."""
        return self._copy.sub(lambda match: self._origins.get(int(match[1]), match[0]), output)

    def invalidate(self) -> None:
        self._names = None

    def compile(self, library: Library, sources: list[CompiledFile], *, may_be_2008: bool) -> str:
        """Returns the warnings. The files before one that fails stay compiled."""
        library.create()
        name = self._synchronise(library, needs_2008=sources[0].needs_2008)
        if may_be_2008 and self._is_2008:
            sources = [replace(source, needs_2008=True) for source in sources]
        is_good, output = self._analyse(name, sources)
        if is_good:
            for source in sources:
                library.add(source)
        elif len(sources) > 1:
            return "".join(
                self.compile(library, [source], may_be_2008=may_be_2008) for source in sources
            )
        elif _IS_EMPTY.fullmatch(output):
            # Questa lets a file with only comments pass.
            return ""
        else:
            output = self._second_chances(library, sources[0], output, may_be_2008=may_be_2008)
        self._drop_superseded(library, name)
        self._delete_unused_copies()
        return output

    def _second_chances(
        self, library: Library, source: CompiledFile, output: str, *, may_be_2008: bool
    ) -> str:
        if _IS_OUTDATED.search(output):
            self.invalidate()
        name = self._synchronise(library, needs_2008=source.needs_2008)
        is_good, output = self._analyse_one(name, source, may_be_93=may_be_2008)
        if not is_good and not self._is_2008 and (may_be_2008 or IS_PORT_MISMATCH.search(output)):
            # The standard may come from the modelsim.ini of Questa's installation.
            self._synchronise(library, needs_2008=True)
            is_good, as_2008 = self._analyse(name, [source])
            if is_good or _first_error_line(as_2008) > _first_error_line(output):
                source, output = replace(source, needs_2008=True), as_2008
        elif not is_good and self._is_2008 and not source.needs_2008:
            output += "It was analysed as VHDL-2008, since another compiled file needs that.\n"
        if not is_good:
            raise AnalysisError(output + self.leftover_errors)
        library.add(source)
        return output

    def command(self, target: Target, adjustments: Adjustments) -> list[str]:
        """The GHDL command that elaborates and runs a design. Generics are to follow."""
        if adjustments != self._adjustments:
            self._adjustments = adjustments
            self.invalidate()
        library = self.home_of(target)
        name = self._synchronise(library, needs_2008=False)
        self._refuse_what_ghdl_would_change()
        words = self._ghdl("--elab-run", name)
        # The other back ends link a program.
        if "mcode" not in find_ghdl("Live simulation").banner:
            words += ["-o", str(self._folder / "design")]
        return [*words, target.unit, *filter(None, [target.architecture])]

    def _refuse_what_ghdl_would_change(self) -> None:
        for name in (self._names or {}).values():
            if unit := _VERIFICATION_UNIT.search(self._index(name)):
                raise GatewayError(
                    f"GHDL does not simulate the verification unit {unit[1]}. Move its directives "
                    "into the architecture, or leave its file out."
                )
        texts = self.source_texts()
        escapable = (text for text in texts if self._is_2008 and text in self._escaped)
        for name in (name for text in escapable for name in types_with_escaped_literals(text)):
            if any(takes_image_of(text, name) for text in texts):
                raise GatewayError(
                    f"A literal of {name} is a reserved word of VHDL-2008, which another compiled "
                    f"file needs, so {name}'image and 'value would be wrong. Rename the literal."
                )

    def home_of(self, target: Target) -> Library:
        for library in self._reachable([target.library, *target.searched]):
            if target.unit in self.units(library):
                return library
        units = self.units(self._libraries.get(target.library))
        raise GatewayError(
            f"There is no entity or configuration {target.unit} in the library {target.library}."
            + (did_you_mean(target.unit, units) or " Compile it with vcom first.")
            + (f"\n{self.leftover_errors}" if self.leftover_errors else "")
        )

    def libraries_holding(self, entity: str, names: list[str]) -> list[str]:
        """GHDL's names for those of these libraries that have the entity."""
        holders = (each for each in self._reachable(names) if entity in self.units(each))
        found = dict.fromkeys(self._synchronise(each, needs_2008=False) for each in holders)
        return [WORK_ELSEWHERE if name == "work" else name for name in found]

    def refuse_namesakes(self, names: list[str]) -> None:
        """Of the entities in the libraries of -Lf, which GHDL would pass over for a nearer one."""
        for unit in (unit for library in self._reachable(names) for unit in self.units(library)):
            has_namesake = sum(unit in self.units(each) for each in list(self._names or ())) > 1
            if has_namesake and any(declares_component(text, unit) for text in self.source_texts()):
                raise GatewayError(
                    f"Two libraries have the entity {unit}, and GHDL cannot let -Lf choose between "
                    "them. Compile only one, or bind the component in the source and give -L."
                )

    def libraries_named(self, origin: str = "") -> list[str]:
        """By the library clauses of one file, or of all."""
        sources = (each for library in self._names or () for each in library.sources.values())
        chosen = (each for each in sources if origin in ("", each.origin))
        return [name for source in chosen for name in named_libraries(source.text)]

    def source_texts(self) -> list[str]:
        return [each.text for library in self._names or () for each in library.sources.values()]

    def may_lack_a_library(self, target: Target) -> bool:
        """Whether Questa could find entities that are not here."""
        absent = re.compile(rf"^\s*library\s+({'|'.join(self._absent)})\b", re.I | re.M)
        return (
            bool(self.leftover_errors)
            or len(list(self._reachable(target.searched))) < len(target.searched)
            or any(map(absent.search, self.source_texts()))
        )

    def _reachable(self, names: list[str]) -> Iterable[Library]:
        return map(self._libraries.get, filter(self._libraries.is_filled, names))

    def units(self, library: Library) -> list[str]:
        return _TOP_UNIT.findall(self._index(self._synchronise(library, needs_2008=False)))

    @staticmethod
    def is_outdated(output: str) -> bool:
        return bool(_IS_OUTDATED.search(output))

    def _synchronise(self, library: Library, *, needs_2008: bool) -> str:
        """Rebuilds if the standard or a library's name has changed. Returns this one's name."""
        names = self._libraries.names(library)
        if self._adjustments.renames_work:
            names = {each: WORK_ELSEWHERE if n == "work" else n for each, n in names.items()}
        self._absent = VENDOR_LIBRARIES - {*_used(names).values(), names[library]}
        is_2008 = (
            needs_2008
            or self._adjustments.as_2008
            or any(source.needs_2008 for each in names for source in each.sources.values())
        )
        if self._names is None or is_2008 != self._is_2008 or _used(names) != _used(self._names):
            self._is_2008, self._names = is_2008, None
            self._rebuild(names)
        for name in names.values():
            if not self._index_file(name).exists():
                self._index_file(name).write_text("v 4\n")
        self._names = names
        return names[library]

    def _rebuild(self, names: dict[Library, str]) -> None:
        for old in self._folder.glob("*.cf"):
            old.unlink()
        for name in names.values():
            self._index_file(name).write_text("v 4\n")
        pending = [(name, each) for lib, name in names.items() for each in lib.sources.values()]
        pending.sort(key=lambda entry: entry[1].compiled_ns)
        errors: list[str] = []
        # A package that was compiled again now comes after the files that use it.
        while pending:
            failed, errors = [], []
            for name, entries in groupby(pending, key=lambda entry: entry[0]):
                sources = [source for _, source in entries]
                for source in [] if self._analyse(name, sources)[0] else sources:
                    is_good, output = self._analyse_one(name, source, may_be_93=True)
                    if not is_good:
                        failed.append((name, source))
                        errors.append(output)
            pending = failed if len(failed) < len(pending) else []
        self.leftover_errors = errors[0] if errors else ""
        self._delete_unused_copies()

    def _analyse_one(self, name: str, source: CompiledFile, *, may_be_93: bool) -> tuple[bool, str]:
        is_good, output = self._analyse(name, [source])
        if not is_good and self._is_2008 and (may_be_93 or not source.needs_2008):
            escaped = replace(source, text=escape_identifiers(source.text))
            if escaped != source and (second := self._analyse(name, [escaped]))[0]:
                self._escaped.add(source.text)
                return second
        if not is_good and not source.is_psl_checked:
            plain = replace(source, text=without_psl(source.text), is_psl_checked=True)
            return self._analyse_one(name, plain, may_be_93=may_be_93)
        return is_good, output

    def _analyse(self, name: str, sources: list[CompiledFile]) -> tuple[bool, str]:
        copies = []
        for source in sources:
            number = next(self._numbers)
            self._origins[number] = source.origin
            copies.append(self._folder / f"unit_{number}.vhd")
            text = self._adjustments.apply(relax(source.text, self._absent), source.origin)
            copies[-1].write_bytes(text.encode("latin-1"))
        try:
            result = subprocess.run(
                [*self._ghdl("-a", name), *map(str, copies)],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=ANALYSIS_TIMEOUT_S,
                **child_options(),
            )
        except subprocess.TimeoutExpired:
            return False, f"GHDL did not finish analysing within {ANALYSIS_TIMEOUT_S} s.\n"
        for source, copy in zip(sources, copies, strict=True):
            if result.returncode:
                copy.unlink()
            else:
                self._latest_copies[name, source.origin] = copy.name
        if result.returncode < 0:
            # It may have been rewriting its index.
            self.invalidate()
            raise GatewayError(f"GHDL {killed_by(-result.returncode)} while analysing.")
        output = self.with_origins(result.stdout.decode(errors="replace"))
        if "GHDL Bug occurred" in output:
            output = f"{sources[-1].origin}:1:1:error: GHDL crashed on this file.\n{output}"
        return not result.returncode, output

    def _drop_superseded(self, library: Library, name: str) -> None:
        """Forgets files whose units all come from other files now, lest a rebuild revive them."""
        in_use = set(_COPY_NAME.findall(self._index(name)))
        for source in [] if self.leftover_errors else list(library.sources.values()):
            if self._latest_copies.get((name, source.origin)) not in in_use:
                library.discard(source)

    def _delete_unused_copies(self) -> None:
        indices = "".join(index.read_text("latin-1") for index in self._folder.glob("*.cf"))
        in_use = set(_COPY_NAME.findall(indices))
        for copy in self._folder.glob("unit_*.vhd"):
            if copy.name not in in_use:
                copy.unlink()

    def _ghdl(self, verb: str, name: str) -> list[str]:
        standard = "--std=08" if self._is_2008 else "--std=93c"
        where = (f"--work={name}", f"--workdir={self._folder}", f"-P{self._folder}")
        return [find_ghdl("Live simulation").path, verb, standard, *_LENIENT, *where]

    def _index_file(self, name: str) -> Path:
        return self._folder / f"{name}-obj{'08' if self._is_2008 else '93'}.cf"

    def _index(self, name: str) -> str:
        return self._index_file(name).read_text("latin-1")


def _used(names: dict[Library, str]) -> dict[Library, str]:
    return {library: name for library, name in names.items() if library.sources}


def _first_error_line(output: str) -> int:
    return next((each.line for each in parse_diagnostics(output) if each.severity == "error"), 0)
