"""Whether a script may use a path.

These only judge. The command then gets the script's own text, so that it means what it does in
plain Tcl: an empty path names nothing, and nor does one that leads through a missing folder.
"""

import os
from pathlib import Path

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.core.workspace import Workspace


class Confinement:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def target(self, name: str) -> Path:
        """What a path leads to, through every link."""
        return self._workspace.resolve(name, Path.cwd())

    def entry(self, name: str) -> Path:
        """What a path names, which may be a link and not its target."""
        folder, last = os.path.split(name.rstrip("/"))
        if last in ("", ".", "..") or not Path(folder, last).is_symlink():
            return self.target(name)
        return self.target(folder) / last

    def removal(self, name: str) -> None:
        """Of something that is to be deleted, moved or replaced."""
        if not name:
            return
        # With a final slash, some programs take a link for its folder.
        places = [self.entry(name), *([self.target(name)] if name.endswith("/") else [])]
        if os.path.lexists(name) and any(map(Path.cwd().is_relative_to, places)):
            raise GatewayError(
                f"{excerpt(name)!r} is the current folder or one above it. A script may not remove "
                "or move that, nor the workspace itself."
            )

    def creation(self, name: str) -> None:
        """Of a folder, with all that are missing on the way to it."""
        for step in (Path(name), *Path(name).parents):
            if not step.is_dir():
                self.target(str(step))
