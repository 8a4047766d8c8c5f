"""What a cluster keeps on the shared file system, inside the project's build folder.

runs/RUN/BATCH.jsonl        what each batch has done so far; gone when the run ends
workers/WORKER/SLOT/        VUnit's output path for one of a worker's threads
"""

import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hdl_gateway.regression.store import try_lock

_LOGS = "test_output"


@dataclass(frozen=True)
class Folders:
    root: Path

    def of_run(self, run: str) -> Path:
        return self.root / "runs" / run

    def of_worker(self, worker: str) -> Path:
        return self.root / "workers" / worker

    def prune(self, workers: Iterable[str], logs: Iterable[Path]) -> None:
        """Keeps these logs, and the libraries behind them or of these workers."""
        outputs = {log.parent for log in logs}
        kept = {self.of_worker(worker) for worker in workers}
        kept |= {output.parent.parent.parent for output in outputs}
        unused = [*self.root.glob("runs/*"), *(set(self.root.glob("workers/*")) - kept)]
        unused += set(self.root.glob(f"workers/*/*/{_LOGS}/*/")) - outputs
        for folder in unused:
            shutil.rmtree(folder, ignore_errors=True)


@asynccontextmanager
async def free_slot(worker_folder: Path) -> AsyncIterator[Path]:
    """Only one worker takes these locks, so they need not hold between machines."""
    for number in count():
        if lock := try_lock(worker_folder / f"{number}.lock"):
            try:
                yield worker_folder / str(number)
            finally:
                lock.release()
            return


def copy_libraries(source: Path, slot: Path) -> None:
    """The slot's logs stay, as earlier results point at them."""
    for old in slot.glob("*/"):
        if old.name != _LOGS:
            shutil.rmtree(old)
    shutil.copytree(source, slot, dirs_exist_ok=True)
