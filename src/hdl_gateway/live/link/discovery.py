"""Where a host listens: as the operator names it, or as its cfg file says."""

import re
from dataclasses import dataclass
from pathlib import Path

from hdl_gateway.core.errors import (
    BadFileError,
    SetupError,
    UnreachableError,
    excerpt,
)
from hdl_gateway.vcc.client import Endpoint

EMULATOR = "emulator"
CFG_NAME = "vccserver.cfg"
_CFG_FOLDERS = (".visualizer", ".Visualizer")
_CFG_LINE = re.compile(r"\s*([0-9]{1,5})[ \t]*@[ \t]*(\S*)")
_TARGET = re.compile(r"(?:([\w.-]+)\s*=\s*)?(?:\[([^\s\]]+)\]|([^\s:=@/]+)):([0-9]{1,5})")
_PORTS = range(1, 2**16)


class AbsentError(UnreachableError):
    """No host is running there, as opposed to one that cannot be reached."""


def parse_targets(text: str) -> dict[str, Endpoint | None]:
    """Reads `name=host:port,…`. An entry without a name is called after its host.

    The bare word `emulator` stands for one of our own, which has no address yet.
    """
    targets: dict[str, Endpoint | None] = {}
    for entry in filter(None, map(str.strip, text.split(","))):
        name, endpoint = (EMULATOR, None) if entry.lower() == EMULATOR else _parse_target(entry)
        if name in targets:
            raise SetupError(f"VCC_TARGETS names {name!r} twice.")
        targets[name] = endpoint
    return targets


def _parse_target(entry: str) -> tuple[str, Endpoint]:
    match = _TARGET.fullmatch(entry)
    if not match or int(match[4]) not in _PORTS:
        raise SetupError(
            f"VCC_TARGETS: {excerpt(entry)!r} is not name=host:port, such as lab=sim01:5678."
        )
    host = match[2] or match[3]
    return (match[1] or host).lower(), Endpoint(host, int(match[4]))


@dataclass(frozen=True)
class CfgFile:
    """The file in which a host announces its port. It is read again for every connection."""

    # The file, or a folder that holds it or `.visualizer`.
    place: Path

    @property
    def path(self) -> Path:
        """The newest of the files that exist, else the one that Visualizer would write."""
        if not self.place.is_dir():
            return self.place
        candidates = [self.place / folder / CFG_NAME for folder in (*_CFG_FOLDERS, "")]
        return max(candidates, key=_modified)

    def read(self) -> Endpoint:
        path = self.path
        try:
            text = path.read_text("utf-8-sig", errors="replace")
        except FileNotFoundError:
            raise AbsentError(f"there is no {path}") from None
        match = _CFG_LINE.match(text)
        if not match or int(match[1]) not in _PORTS:
            raise BadFileError(f"{path} should hold port@host, but holds {excerpt(text, 80)!r}")
        return Endpoint(match[2] or "localhost", int(match[1]))


def _modified(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return -1
