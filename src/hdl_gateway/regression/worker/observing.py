"""What a path holds, in a form that can be compared later. The gateway uses this too."""
# pathlib is too slow for this, and must not be imported before the watcher is in place.
# ruff: noqa: PTH115, PTH116, PTH123, PTH208

from __future__ import annotations

import hashlib
import os
import stat
import time

# The ways in which a run script can depend on a path.
CONTENT = "content"
LINK = "link"
LISTING = "listing"
MODULES = "modules"
PRESENCE = "presence"
PROGRAM = "program"

MISSING = "missing"
_LARGEST_HASHED = 32 * 2**20
_SECOND_NS = 10**9
_LEFTOVERS = ("__pycache__", ".hdl-gateway", "vunit_out")


def digest(data: str | bytes) -> str:
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()[:32]


def stamp(path: str) -> str:
    """Changes with each write, and is cheaper to get than the content."""
    try:
        return _stamp(os.stat(path))
    except OSError:
        return MISSING


def settled_stamp(path: str) -> str:
    """The stamp, or nothing while a second write could still get the same time as the first."""
    try:
        status = os.stat(path)
    except OSError:
        return MISSING
    tick = 2 * _SECOND_NS if status.st_mtime_ns % _SECOND_NS == 0 else _SECOND_NS // 50
    age = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)
    return _stamp(status) if age > tick else ""


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size} {status.st_ino}"


def observe(kind: str, path: str) -> str:
    try:
        if kind in (LISTING, MODULES):
            names = [name for name in sorted(os.listdir(path)) if name not in _LEFTOVERS]
            return "/".join(name for name in names if kind == LISTING or _is_importable(name))
        if kind == LINK:
            return os.readlink(path)
        status = os.stat(path)
        if kind == PRESENCE:
            return presence(status)
        if not stat.S_ISREG(status.st_mode):
            return "special"
        if kind == PROGRAM or status.st_size > _LARGEST_HASHED:
            return _stamp(status)
        with open(path, "rb") as file:
            return digest(file.read())
    except OSError:
        return MISSING


def presence(status: os.stat_result) -> str:
    return "folder" if stat.S_ISDIR(status.st_mode) else "file"


def _is_importable(name: str) -> bool:
    return name.isidentifier() or name.endswith((".py", ".so", ".pyd", ".pth", ".dist-info"))
