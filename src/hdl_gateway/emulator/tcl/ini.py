"""Reading modelsim.ini."""

import os
from functools import lru_cache
from pathlib import Path

from hdl_gateway.emulator.tcl.scripts import read_script

# By section, then by setting; both in lower case. Each gives its name as written, and its value.
Ini = dict[str, dict[str, tuple[str, str]]]


def read_ini(path: Path | None) -> Ini:
    return _parse(read_script(path)) if path else {}


def library_folders(path: Path | None, seen: tuple[Path, ...] = ()) -> dict[str, Path]:
    """The mappings of its [Library] section, and of the files that `others` leads to."""
    if not path or path in seen or not path.is_file():
        return {}
    named = {
        name: (path.parent / expanded).resolve()
        for name, (_, value) in read_ini(path).get("library", {}).items()
        # Such as $MODEL_TECH, which only Questa sets.
        if value and "$" not in (expanded := os.path.expandvars(value.strip('"')))
    }
    return library_folders(named.pop("others", None), (*seen, path)) | named


# Not configparser, which takes an indented setting for part of the value before it.
@lru_cache(maxsize=8)
def _parse(text: str) -> Ini:
    ini: Ini = {}
    section = ini.setdefault("", {})
    for line in text.splitlines():
        line = line.partition(";")[0].strip()
        name, is_setting, value = map(str.strip, line.partition("="))
        if line.startswith("["):
            section = ini.setdefault(line.strip("[] ").lower(), {})
        elif is_setting:
            section[name.lower()] = (name, value)
    return ini
