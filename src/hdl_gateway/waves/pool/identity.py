"""Telling whether a file is still the one that was read."""

import stat
import time
from dataclasses import dataclass
from pathlib import Path

from hdl_gateway.core.errors import BadFileError

_CLOCK_TICK_NS = 20 * 10**6
_COARSE_CLOCK_TICK_NS = 2 * 10**9


@dataclass(frozen=True)
class FileIdentity:
    path: Path
    size: int
    # The inode and the change time catch a rewrite that keeps the size and modification time.
    inode: int
    modified_ns: int
    changed_ns: int

    @staticmethod
    def of(path: Path) -> "FileIdentity":
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BadFileError(f"{path.name} is not a file. Give a GHW, FST or VCD file.")
        return FileIdentity(
            path, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
        )

    def is_settled(self) -> bool:
        """A file written within this tick of the file system's clock could change unnoticed."""
        tick = _CLOCK_TICK_NS if self.changed_ns % 10**9 else _COARSE_CLOCK_TICK_NS
        now = time.time_ns()
        return all(abs(now - stamp) > tick for stamp in (self.modified_ns, self.changed_ns))
