"""Where pictures are kept."""

import secrets
from pathlib import Path

from hdl_gateway.core.workspace import Workspace, claim, prune

MAX_PICTURES = 100


def new_picture(workspace: Workspace) -> Path:
    """A name for a PNG. The oldest make room for it."""
    folder = workspace.state_dir("plots")
    prune(folder, MAX_PICTURES)
    return claim(folder / f"{secrets.token_hex(4)}.png")


def view_beside(picture: Path) -> Path:
    return claim(picture.with_suffix(".gtkw"))
