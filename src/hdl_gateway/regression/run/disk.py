"""A full disk shows as all kinds of errors, in us, VUnit and the simulator. This names it."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hdl_gateway.core.errors import GatewayError, StorageError

_LEAST_FREE_BYTES = 64 * 1024


class DiskFullError(StorageError):
    def __init__(self, place: Path | str) -> None:
        super().__init__(f"The disk is full at {place}, so there is no verdict. Make room there.")


def require_room(folder: Path) -> None:
    if folder.exists() and shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise DiskFullError(folder)


@contextmanager
def blaming_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(error.filename or folder) from None
        raise
    except GatewayError:
        require_room(folder)
        raise
