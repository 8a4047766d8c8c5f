"""What a cluster keeps on the shared file system, inside the project's build folder.

runs/RUN/BATCH.jsonl        what each batch has done so far; gone when the run ends
workers/WORKER/SLOT/        VUnit's output path for one of a worker's threads
"""

import re
import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hdl_gateway.core.workspace import unlinked
from hdl_gateway.regression.run.locks import try_lock

_LOGS = "test_output"


@dataclass(frozen=True)
class Folders:
    root: Path

    def of_run(self, run: str) -> Path:
        return unlinked(self.root / "runs" / run)

    def of_worker(self, worker: str) -> Path:
        return unlinked(self.root / "workers" / worker)

    def prune(self, workers: Iterable[str], logs: Iterable[Path]) -> None:
        """Keeps these logs, and the libraries behind them or of these workers."""
        outputs = {log.parent for log in logs}
        kept = {self.of_worker(worker) for worker in workers}
        kept |= {output.parent.parent.parent for output in outputs}
        homes = _folders_in(unlinked(self.root / "workers"), "[0-9a-f]{12}")
        unused = [*_folders_in(unlinked(self.root / "runs"), "[0-9]+"), *(homes - kept)]
        for slot in (each for home in homes & kept for each in _folders_in(home, "[0-9]+")):
            # VUnit ends the name of a test's folder with a hash.
            unused += _folders_in(slot / _LOGS, "(.*_)?[0-9a-f]{40}") - outputs
        for folder in unused:
            shutil.rmtree(folder, ignore_errors=True)


def _folders_in(parent: Path, names: str) -> set[Path]:
    """Those with such names as we give, and behind no link."""
    found = () if parent.is_symlink() else parent.glob("*/")
    return {each for each in found if re.fullmatch(names, each.name) and not each.is_symlink()}


@asynccontextmanager
async def free_slot(worker_folder: Path) -> AsyncIterator[Path]:
    """Only one worker takes these locks, so they need not hold between machines."""
    for number in count():
        if lock := try_lock(unlinked(worker_folder / f"{number}.lock")):
            try:
                yield unlinked(worker_folder / str(number))
            finally:
                lock.release()
            return


def copy_libraries(source: Path, slot: Path) -> None:
    """The slot's logs stay, as earlier results point at them."""
    for old in slot.glob("*"):
        if old.is_symlink() or not old.is_dir():
            old.unlink()
        elif old.name != _LOGS:
            shutil.rmtree(old)
    shutil.copytree(source, slot, dirs_exist_ok=True)
