"""Commands that run a test again, and so must leave the user's files as the real run left them."""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from hdl_gateway.ghdl.command import Launch
from hdl_gateway.regression.project.settings import VUnitSettings
from hdl_gateway.regression.run.errors import NotRerunError
from hdl_gateway.regression.run.pool import WORKER
from hdl_gateway.regression.worker.starting import UNGUARDED
from hdl_gateway.regression.worker.tracing import supervisor

# The exit status of a guarded command that was stopped, as it could have changed the user's files.
REFUSED = supervisor.REFUSED


def copy_overlay(launch: Launch, folder: Path) -> Path:
    """An overlay in `folder` that starts with what was written in preparing the launch."""
    if launch.overlay and launch.overlay.is_dir():
        shutil.copytree(launch.overlay, folder / "overlay", symlinks=True)
    return folder / "overlay"


def guard(settings: VUnitSettings, overlay: Path, free: Sequence[Path]) -> list[str]:
    """The words to put before such a command. Its changes outside `free` go to `overlay`, where
    it also finds those that earlier commands have made."""
    if settings.unguarded_reruns:
        return []
    if not settings.watch:
        raise NotRerunError(UNGUARDED)
    options = json.dumps([str(overlay), list(map(str, free))])
    return [sys.executable, "-I", "-S", str(WORKER), "--contain", options]
