"""Keeps compiled libraries true to their sources, where VUnit's own bookkeeping would not."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any


def forget_outdated(project: Any, model: dict[str, Any], ledger: Path) -> None:
    """Makes VUnit compile again all that differs from what the ledger says was compiled.

    VUnit leaves the units of a removed file in their library, where they still bind. Nor does it
    notice another simulator version, or an edit that keeps the file's time or only its line ends.
    """
    files = {f"{file['library']} {file['compiled_path']}": file for file in model["files"]}
    now: dict[str, Any] = {
        "toolchain": [model["toolchain"], os.environ.get("GHDL_BACKEND")],
        "digests": {key: file["digest"] for key, file in files.items()},
        "units": sorted(
            f"{source.library.name} {source.name} {unit.unit_type} {unit.name}"
            for source in project.get_source_files_in_order()
            for unit in source.design_units
        ),
    }
    before = None
    with suppress(OSError, ValueError):
        before = json.loads(ledger.read_bytes())
    if before == now:
        return
    if before and _only_grew(before, now):
        hash_file_of = getattr(project, "hash_file_name_of", None) or project._hash_file_name_of
        for source in project.get_source_files_in_order():
            key = f"{source.library.name} {source.name}"
            if before["digests"].get(key) != now["digests"][key]:
                Path(hash_file_of(source)).unlink(missing_ok=True)
    else:
        for library in project.get_libraries():
            if not library.is_external and ledger.parent in Path(library.directory).parents:
                shutil.rmtree(library.directory, ignore_errors=True)
    ledger.write_text(json.dumps(now))


def _only_grew(before: dict[str, Any], now: dict[str, Any]) -> bool:
    return before["toolchain"] == now["toolchain"] and all(
        set(before[part]) <= set(now[part]) for part in ("digests", "units")
    )
