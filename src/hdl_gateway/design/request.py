"""What is to be synthesised: the top level, its generics, and the text of its sources."""

import codecs
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from hdl_gateway.core.errors import GatewayError, did_you_mean, excerpt
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.vhdl.text import Outline, outline

MAX_SOURCE_BYTES = 32 * 2**20
_NAME = r"[a-zA-Z][a-zA-Z0-9_]*"
_TOP = re.compile(rf"(?:({_NAME})\.)?({_NAME})(?:\(({_NAME})\))?")
_SUFFIXES = (".vhd", ".vhdl", ".psl")
_STANDARD_LIBRARIES = {"ieee", "std", "work"}
# GHDL's names for the standards, oldest first.
_STANDARDS = {"93": "93c", "02": "02", "08": "08", "19": "19"}

GenericValue = bool | int | float | str


class ProjectFile(Protocol):
    @property
    def path(self) -> Path: ...
    @property
    def library(self) -> str: ...
    @property
    def standard(self) -> str | None: ...


@dataclass(frozen=True)
class DesignRequest:
    """A design as the caller names it. `files` wins over `project`."""

    top: str
    files: Sequence[str] = ()
    project: Sequence[ProjectFile] = ()
    generics: Mapping[str, GenericValue] = field(default_factory=dict)
    standard: str | None = None


@dataclass(frozen=True)
class SourceText:
    # As replies show it.
    name: str
    library: str
    standard: str
    # Latin-1, as VHDL is: one character for each byte of the file.
    text: str

    @property
    def outline(self) -> Outline:
        return _outline(self.text)


@dataclass(frozen=True)
class DesignSources:
    library: str
    top: str
    architecture: str | None
    generics: tuple[tuple[str, str], ...]
    standard: str
    sources: tuple[SourceText, ...]

    @property
    def may_read_files(self) -> bool:
        return any(source.outline.may_read_files for source in self.sources)

    def text_of(self, file: str) -> str:
        """Empty for a file of GHDL's own libraries."""
        return next((source.text for source in self.sources if source.name == file), "")


_outline = lru_cache(maxsize=1024)(outline)


def load_design(request: DesignRequest, workspace: Workspace) -> DesignSources:
    if not (match := _TOP.fullmatch(request.top.strip().lower())):
        raise GatewayError(
            f"{excerpt(request.top)!r} is not a top level. Write it as entity, library.entity "
            "or entity(architecture)."
        )
    library, top, architecture = match.groups()
    if request.files:
        sources = _given_sources(request.files, library, workspace)
    else:
        every = [
            _read(file.path, file.library, file.standard or "08", workspace)
            for file in request.project
            if file.path.suffix.lower() in _SUFFIXES
        ]
        _library_of(top, library, every)
        sources = _needed_by(top, every)
    years = [request.standard] if request.standard else [each.standard for each in sources]
    standard = ghdl_standard(years)
    generics = generic_values(request.generics)
    return DesignSources(
        _library_of(top, library, sources), top, architecture, generics, standard, tuple(sources)
    )


def ghdl_standard(years: Iterable[str]) -> str:
    """GHDL's name for the latest of these."""
    endings = {year[-2:] for year in years}
    return next(name for year, name in reversed(_STANDARDS.items()) if year in endings)


def generic_values(given: Mapping[str, GenericValue]) -> tuple[tuple[str, str], ...]:
    generics = tuple(sorted(_generic(*pair) for pair in given.items()))
    if len(dict(generics)) < len(generics):
        raise GatewayError("A generic is given twice, in different letter case.")
    return generics


def _generic(name: str, value: GenericValue) -> tuple[str, str]:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if not re.fullmatch(_NAME, name):
        raise GatewayError(f"{excerpt(name)!r} is not the name of a generic.")
    if not text or not text.isprintable():
        raise GatewayError(f"The value of the generic {name} is empty or not printable.")
    return name.lower(), text


def _given_sources(
    entries: Sequence[str], top_library: str | None, workspace: Workspace
) -> list[SourceText]:
    found: dict[tuple[Path, str], SourceText] = {}
    for entry in entries:
        match = re.fullmatch(rf"({_NAME})=(.+)", entry)
        library, pattern = match.groups() if match else ("", entry)
        for path in _expand(pattern, workspace):
            found[path, library] = _read(path, library, "08", workspace)
    sources = list(found.values())
    default = top_library or _own_library(sources)
    return [replace(each, library=each.library or default) for each in sources]


def _own_library(sources: Sequence[SourceText]) -> str:
    """The library by whose name the sources refer to each other, if there is just one."""
    named = {name for source in sources for name in source.outline.libraries}
    named -= _STANDARD_LIBRARIES | {source.library for source in sources}
    units = {unit for source in sources if not source.library for unit in source.outline.units}
    own = [
        name
        for name in named
        if any(
            unit.lower() in units
            for source in sources
            for unit in re.findall(rf"\b{name}\.(\w+)", source.text, re.IGNORECASE)
        )
    ]
    return own[0] if len(own) == 1 else "work"


def _expand(pattern: str, workspace: Workspace) -> list[Path]:
    path = workspace.resolve(pattern)
    if path.is_file():
        if path.suffix.lower() not in _SUFFIXES:
            raise GatewayError(f"{pattern} is not VHDL: its name must end in one of {_SUFFIXES}.")
        return [path]
    inside = (path / "*" if path.is_dir() else path).relative_to(workspace.root)
    try:
        matches = sorted(workspace.root.glob(str(inside)))
    except ValueError as error:
        raise GatewayError(f"{excerpt(pattern)!r} is not a usable pattern: {error}") from None
    if files := [workspace.resolve(each) for each in matches if each.suffix.lower() in _SUFFIXES]:
        return files
    beside = (workspace.relative(each) for each in path.parent.glob("*"))
    raise GatewayError(f"No VHDL file matches {excerpt(pattern)}.{did_you_mean(pattern, beside)}")


def _read(path: Path, library: str, standard: str, workspace: Workspace) -> SourceText:
    return read_source(path, workspace.relative(path), library, standard)


def read_source(path: Path, name: str, library: str, standard: str) -> SourceText:
    if not path.is_file() or path.stat().st_size > MAX_SOURCE_BYTES:
        raise GatewayError(f"{name} is not a file of at most {MAX_SOURCE_BYTES // 2**20} MB.")
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"\0" in content:
        raise GatewayError(f"{name} is binary or UTF-16. Save it as UTF-8 or Latin-1.")
    text = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode("latin-1")
    return SourceText(name, library.lower(), standard, text)


def _library_of(top: str, library: str | None, sources: Sequence[SourceText]) -> str:
    homes = sorted({source.library for source in sources if top in source.outline.tops})
    if library in homes:
        return library
    if len(homes) == 1 and library in (None, "work"):
        return homes[0]
    if homes:
        raise GatewayError(f"Name the top as {' or '.join(f'{home}.{top}' for home in homes)}.")
    known = sorted({name for source in sources for name in source.outline.tops})
    hint = did_you_mean(top, known) or f" They declare: {', '.join(known[:20]) or 'none'}."
    raise GatewayError(f"No entity {excerpt(top)!r} is in the {len(sources)} source files.{hint}")


def _needed_by(top: str, sources: Sequence[SourceText]) -> list[SourceText]:
    """The files that the top may depend on, judged by their words: too many, never too few."""
    words, needed = {top}, set[SourceText]()
    while new := [
        each for each in sources if each not in needed and not each.outline.units.isdisjoint(words)
    ]:
        needed.update(new)
        words.update(*(each.outline.words for each in new))
    return [source for source in sources if source in needed]
