"""All that an answer of the run script rests on, and whether any of it has changed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hdl_gateway.regression.site import Site
from hdl_gateway.regression.worker import observing
from hdl_gateway.regression.worker.observing import (
    CONTENT,
    LINK,
    LISTING,
    MISSING,
    MODULES,
    PRESENCE,
)

SETTINGS = "(settings or environment)"
_SOURCE_SUFFIXES = (".vhd", ".vhdl", ".vho", ".v", ".sv", ".vh", ".svh", ".py")


@dataclass(slots=True)
class Observation:
    kind: str
    path: str
    stamp: str
    content: str

    def changed_content(self) -> str | None:
        if self.kind != LINK and observing.stamp(self.path) == self.stamp:
            return None
        stamp = observing.settled_stamp(self.path)
        if (content := observing.observe(self.kind, self.path)) != self.content:
            return content
        self.stamp = stamp
        return None


@dataclass
class Inputs:
    paths: list[Observation]
    # The environment variables that the script read.
    variables: list[str]
    # False if it asked another program, whose answer cannot be checked.
    is_complete: bool
    context: str = ""
    search_path: str = ""

    def seal(self, site: Site) -> None:
        self.context = site.context(self.variables)
        self.search_path = _search_path()

    def are_unchanged(self, site: Site, *, strictly: bool) -> bool:
        """Whether the script would answer as it did. `strictly` counts excluded files too."""
        return (
            self.is_complete
            and (self.context, self.search_path) == (site.context(self.variables), _search_path())
            and not any(self._changes(site, strictly))
        )

    def edits(self, site: Site, *, strictly: bool = False) -> list[str]:
        """The changes that a person would call changes to the project, as paths."""
        found = [SETTINGS] if self.context != site.context(self.variables) else []
        for seen, content in self._changes(site, strictly):
            if seen.kind == LISTING and MISSING not in (content, seen.content):
                names = set(content.split("/")) ^ set(seen.content.split("/"))
                paths = (Path(seen.path, name) for name in sorted(names) if name[:1] not in ".")
                found += [str(path) for path in paths if _may_hold_sources(path)]
            elif seen.kind != MODULES:
                found.append(seen.path)
        return list(dict.fromkeys(map(os.path.normpath, found)))

    def after_run(self) -> "Inputs":
        """Tests and hooks write data files, and that must not make their own report stale."""
        paths = []
        for seen in self.paths:
            is_data = seen.kind in (CONTENT, PRESENCE) and not _is_source(seen.path)
            content = seen.changed_content() if is_data else None
            paths.append(seen if content is None else replace(seen, stamp="", content=content))
        return replace(self, paths=paths)

    def _changes(self, site: Site, strictly: bool) -> Iterator[tuple[Observation, str]]:
        for seen in self.paths:
            if (content := seen.changed_content()) is not None:
                is_edit = seen.kind == CONTENT and MISSING not in (content, seen.content)
                if strictly or not (is_edit and site.is_excluded(seen.path)):
                    yield seen, content


def _may_hold_sources(path: Path) -> bool:
    if path.name.startswith("hdl-gateway-"):
        return False
    return _is_source(path.name) or any(_is_source(each.name) for each in path.rglob("*"))


def _is_source(name: str) -> bool:
    return name.lower().endswith(_SOURCE_SUFFIXES)


def _search_path() -> str:
    return observing.digest(os.environ.get("PATH", ""))
