"""Keeping things on disk, and telling whether they are still what they were."""

import hashlib
from pathlib import Path


def content_digest(path: str | Path) -> str:
    """Empty unless it is an ordinary file that can be read."""
    try:
        if not Path(path).is_file():
            return ""
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return ""
