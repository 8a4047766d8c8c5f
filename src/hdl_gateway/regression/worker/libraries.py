"""Keeps compiled libraries true to their sources, where VUnit's own bookkeeping would not.

VUnit leaves the units of a removed file in their library, where they still bind. Nor does it notice
another simulator version, or an edit that keeps a file's time or changes only its line ends. And
an entity's default architecture is the last one compiled, which would depend on the order of edits.
"""

from __future__ import annotations

import json
import os
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any


def rival_architectures(ordered: list[Any]) -> dict[str, list[Any]]:
    """For each entity with architectures in several files, those files in compile order."""
    files: dict[str, list[Any]] = defaultdict(list)
    for source in ordered:
        units = (unit for unit in source.design_units if unit.unit_type == "architecture")
        for entity in sorted({unit.primary_design_unit for unit in units}):
            files[f"{source.library.name}.{entity}"].append(source)
    return {entity: rivals for entity, rivals in files.items() if len(rivals) > 1}


class LibraryState:
    """What the libraries were last compiled from."""

    def __init__(self, path: Path, project: Any, graph: Any, model: dict[str, Any]) -> None:
        self._graph = graph
        self._path = path
        self._project = project
        self._sources = {
            f"{source.library.name} {source.name}": source
            for source in project.get_source_files_in_order()
        }
        self._now: dict[str, Any] = {
            "toolchain": [model["toolchain"], os.environ.get("GHDL_BACKEND")],
            "digests": {
                f"{f['library']} {f['compiled_path']}": f["digest"] for f in model["files"]
            },
            "units": sorted(
                f"{key} {unit.unit_type} {unit.name}"
                for key, source in self._sources.items()
                for unit in source.design_units
            ),
            "is_compiled": True,
        }
        self._before: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self._before = json.loads(path.read_bytes())

    def forget_outdated(self) -> list[Any] | None:
        """Makes VUnit compile again what has changed. Returns just those files, unless an earlier
        compilation has left others undone."""
        before, now, project = self._before, self._now, self._project
        libraries = {source.library.directory for source in self._sources.values()}
        changed: list[Any] | None
        # GHDL deletes a library's index before it writes the new one, so a kill can lose it.
        is_intact = not before.get("is_compiling") and all(map(os.path.isdir, libraries))
        if is_intact and self._has_only_grown():
            changed = [
                source
                for key, source in self._sources.items()
                if before["digests"].get(key) != now["digests"][key]
            ]
            changed += self._displaced_defaults(changed)
            hash_file = getattr(project, "hash_file_name_of", None) or project._hash_file_name_of
            for source in changed:
                Path(hash_file(source)).unlink(missing_ok=True)
            if not before["is_compiled"]:
                changed = None
        else:
            changed = list(self._sources.values())
            self._write({**now, "is_compiled": False, "is_compiling": True})
            for library in project.get_libraries():
                folder = Path(library.directory)
                if not library.is_external and self._path.parent in folder.resolve().parents:
                    shutil.rmtree(folder, ignore_errors=True)
        if changed != []:
            self._write({**now, "is_compiled": False, "is_compiling": True})
        return changed

    def note_ended(self, *, is_compiled: bool) -> None:
        """For a compilation that came to an end by itself, be it with an error."""
        self._write({**self._now, "is_compiled": is_compiled})

    def _displaced_defaults(self, changed: list[Any]) -> list[Any]:
        """The files that must be compiled again for their architecture to stay the default."""
        if not changed and self._before["is_compiled"]:
            return []
        groups = rival_architectures(self._graph.toposort()).values()
        found = set() if self._before["is_compiled"] else {rivals[-1] for rivals in groups}
        while groups:
            outdated = self._graph.get_dependent([*changed, *found])
            last = {rivals[-1] for rivals in groups if not outdated.isdisjoint(rivals)}
            if last <= outdated:
                break
            found |= last
        return list(found)

    def _write(self, state: dict[str, Any]) -> None:
        if state != self._before:
            self._path.write_text(json.dumps(state))
            self._before = state

    def _has_only_grown(self) -> bool:
        return self._before.get("toolchain") == self._now["toolchain"] and all(
            set(self._before[part]) <= set(self._now[part]) for part in ("digests", "units")
        )
