"""The project's model, kept for as long as all that the run script saw is unchanged."""

import asyncio
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from hdl_gateway.core.storage import replace_file
from hdl_gateway.regression.project.model import CACHE_FORMAT, Model
from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.run.locks import build_lock, locked, time_limit, try_lock
from hdl_gateway.regression.run.options import ScriptOptions, new_seed
from hdl_gateway.regression.run.pool import Workers


class ModelCache:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        # By the state folder of its run script.
        self._kept: dict[Path, Model] = {}

    async def get(self, paths: ProjectPaths, script_seed: str | None = None) -> Model:
        """Runs the script only if something that it saw has changed. Never waits for a run."""
        return await self.valid(paths, script_seed) or await self._list(paths, script_seed, None)

    async def get_contained(self, paths: ProjectPaths, script_seed: str | None = None) -> Model:
        """As `get`, but the script's writes are kept from the user."""
        if model := await self.valid(paths, script_seed):
            return model
        with TemporaryDirectory(dir=paths.state) as overlay:
            return await self._list(paths, script_seed, Path(overlay))

    def known(self, paths: ProjectPaths) -> Model | None:
        """The last one, however old."""
        if paths.state not in self._kept:
            with suppress(FileNotFoundError, ValidationError):
                self._kept = {paths.state: Model.model_validate_json(_file(paths).read_bytes())}
        return self._kept.get(paths.state)

    async def valid(
        self, paths: ProjectPaths, script_seed: str | None = None, *, strictly: bool = False
    ) -> Model | None:
        model = self.known(paths)
        if not model or (script_seed and model.script_seed not in (None, script_seed)):
            return None
        is_valid = await asyncio.to_thread(model.inputs.are_unchanged, paths, strictly=strictly)
        return model if is_valid else None

    def remember(self, paths: ProjectPaths, model: Model) -> Model:
        self._kept = {paths.state: model}
        replace_file(_file(paths), model.model_dump_json())
        return model

    async def _list(
        self, paths: ProjectPaths, script_seed: str | None, overlay: Path | None
    ) -> Model:
        async with locked(paths.state / "listing.lock"):
            if model := await self.valid(paths, script_seed):
                return model
            # VUnit wipes parts of its output path whenever it starts, so a run's is not shared.
            lock = try_lock(build_lock(paths))
            try:
                build = paths.build_folder() if lock else paths.state / "listing"
                options = ScriptOptions("describe", script_seed or new_seed(), overlay=overlay)
                async with (
                    time_limit(paths),
                    self._workers.session(paths, build, options) as session,
                ):
                    await session.finish()
                    return self.remember(paths, session.model)
            finally:
                if lock:
                    lock.release()


def _file(paths: ProjectPaths) -> Path:
    return paths.state / f"model.v{CACHE_FORMAT}.json"
