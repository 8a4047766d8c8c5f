"""The folder that tools may read and write."""

import shutil
from contextlib import suppress
from pathlib import Path

from hdl_gateway.errors import GatewayError, excerpt

STATE_FOLDER = ".hdl-gateway"


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def resolve(self, path: str | Path, base: Path | None = None) -> Path:
        """The real location of a user's path, refused if `..` or a link leads outside."""
        try:
            real = ((base or self.root) / path).resolve()
        except (OSError, ValueError, RuntimeError) as error:
            raise GatewayError(f"{excerpt(str(path))!r} is not a usable path: {error}") from None
        if not real.is_relative_to(self.root):
            raise GatewayError(
                f"{excerpt(str(path))} is outside the workspace. Give a path inside it, "
                "or start hdl-gateway in a folder that holds this one."
            )
        return real

    def relative(self, path: str | Path) -> str:
        """A path as replies show it: from the workspace's root where it lies inside."""
        full = self.root / path
        return (full.relative_to(self.root) if full.is_relative_to(self.root) else full).as_posix()

    def state_dir(self, name: str) -> Path:
        """A folder for our own output, which version control ignores."""
        folder = self.resolve(Path(STATE_FOLDER, name))
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            self.resolve(Path(STATE_FOLDER, ".gitignore")).write_text("*\n")
        return folder


def prune(folder: Path, keep: int) -> None:
    """Deletes all but the `keep` newest entries of a folder that holds only our own output."""
    entries = []
    for entry in folder.iterdir():
        # Another gateway may be pruning too.
        with suppress(FileNotFoundError):
            entries.append((entry.lstat().st_mtime_ns, entry))
    for _, entry in sorted(entries, reverse=True)[keep:]:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry, ignore_errors=True)
        else:
            entry.unlink(missing_ok=True)
