"""The VUnit project of a workspace. The `vunit_` tools and `hdl-gateway test` use it."""

import asyncio
import secrets
import shutil
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from hdl_gateway.core.errors import (
    CrashError,
    DesignError,
    GatewayError,
    SetupError,
    TimedOutError,
    UserScriptError,
    WrongStateError,
)
from hdl_gateway.core.jobs import OnProgress, Progress, ignore_progress
from hdl_gateway.core.storage import replace_file
from hdl_gateway.core.workspace import Workspace, claim, prune
from hdl_gateway.design.elaborating import Elaboration
from hdl_gateway.ghdl.command import Launch
from hdl_gateway.regression.project import selection
from hdl_gateway.regression.project.elaboration import of_test
from hdl_gateway.regression.project.freshness import Freshness
from hdl_gateway.regression.project.model import CACHE_FORMAT, Model, SourceFile
from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.project.settings import VUnitSettings
from hdl_gateway.regression.report.failures import LOG_WINDOW_BYTES
from hdl_gateway.regression.report.logs import read_end
from hdl_gateway.regression.report.results import Report, TestResult, WaveformFormat
from hdl_gateway.regression.run.disk import blaming_full_disk
from hdl_gateway.regression.run.executor import Choice, Chooser, Executor, LocalExecutor
from hdl_gateway.regression.run.pinpoint import lacks_detail, pinpoint
from hdl_gateway.regression.run.runner import Run, RunRequest, all_cores, has_crashed
from hdl_gateway.regression.run.session import (
    Compilation,
    Options,
    Workers,
    compile_error,
    is_compiled,
    new_seed,
    own_diagnostics,
)
from hdl_gateway.regression.run.store import RunRecord, Store, locked, try_lock

MAX_SIDE_RUNS_KEPT = 16


class Project:
    def __init__(self, workspace: Workspace, settings: VUnitSettings | None = None) -> None:
        self.workspace = workspace
        self.workers = Workers()
        self._given_settings = settings
        self._model: Model | None = None
        self._store: Store | None = None

    @cached_property
    def settings(self) -> VUnitSettings:
        return self._given_settings or VUnitSettings.load()

    def site(self) -> ProjectPaths:
        """Found anew each time, as a script or a virtual environment may have come or gone."""
        return ProjectPaths.locate(self.workspace, self.settings)

    def store(self, site: ProjectPaths | None = None) -> Store:
        folder = (site or self.site()).state
        if not self._store or self._store.folder != folder:
            self._store, self._model = Store(folder), None
        return self._store

    async def model(self, script_seed: str | None = None) -> Model:
        """Runs the script only if something that it saw has changed. Never waits for a run."""
        return await self._listed(script_seed, None)

    async def model_aside(self, script_seed: str | None = None) -> Model:
        """For work that only looks back at a run: the script's writes are kept from the user."""
        site = self.site()
        if model := await self._valid_model(site, script_seed):
            return model
        with TemporaryDirectory(dir=site.state) as overlay:
            return await self._listed(script_seed, Path(overlay))

    async def _listed(self, script_seed: str | None, overlay: Path | None) -> Model:
        site = self.site()
        if model := await self._valid_model(site, script_seed):
            return model
        async with locked(site.state / "listing.lock"):
            if model := await self._valid_model(site, script_seed):
                return model
            # VUnit wipes parts of its output path whenever it starts, so a run's is not shared.
            lock = try_lock(self.store(site).lock)
            try:
                build = site.build_folder() if lock else site.state / "listing"
                options = Options("describe", script_seed or new_seed(), overlay=overlay)
                async with self._in_time(), self.workers.session(site, build, options) as session:
                    await session.finish()
                    return self._remember(site, session.model)
            finally:
                if lock:
                    lock.release()

    async def elaboration(
        self, test_name: str, generics: dict[str, str] | None = None
    ) -> Elaboration:
        """With the seed and the output folder of the test's last run, if it has had one."""
        site = self.site()
        name, result, model = await self._find(site, test_name)
        output = result.log.parent if result and result.log else site.state / "no-output"
        seed = result.seed if result else None
        test = model.by_name[name]
        return await asyncio.to_thread(of_test, model, test, site.folder, output, seed, generics)

    async def source_files(self) -> list[SourceFile]:
        """In compile order."""
        return (await self.model()).files

    async def compile(self, progress: OnProgress = ignore_progress) -> Compilation:
        """Raises `CompileError`, whose fields hold the diagnostics."""
        site = self.site()
        build = site.build_folder()
        model = await self._valid_model(site, strictly=True)
        if model and is_compiled(model, build):
            return Compilation(0, [], selection.warnings_of(model))
        async with (
            self._alone(site, progress),
            self._in_time(),
            self.workers.session(site, build, Options("compile")) as session,
        ):
            self._remember(site, session.model)
            compilation = await session.compiled()
            await session.finish()
            return compilation

    async def elaborate(self, progress: OnProgress = ignore_progress) -> int:
        """Elaborates every test without running it, and returns how many there are."""
        site = self.site()

        async def choose(model: Model) -> Choice:
            return Choice([test.name for test in selection.select(model)])

        options = Options("elaborate", threads=all_cores())
        model, results = await self._aside(site, choose, options, progress)
        if failed := [result for result in results if result.status != "passed"]:
            logs = (f"{r.name}:\n{read_end(r.log, LOG_WINDOW_BYTES)}" for r in failed[:20] if r.log)
            output = "\n".join(logs)
            step = f"Elaboration of {failed[0].name}"
            step += f" and {len(failed) - 1} more tests" if failed[1:] else ""
            raise compile_error(step, own_diagnostics(output, model, site), output)
        return len(results)

    async def run(
        self,
        request: RunRequest,
        progress: OnProgress = ignore_progress,
        executor: Executor | None = None,
    ) -> Report:
        """Failed tests are an ordinary report. Raises if no test could run."""
        site = self.site()
        store, build = self.store(site), site.build_folder(request.output_dir)
        async with self._alone(site, progress):
            if not executor and (address := site.settings.cluster):
                from hdl_gateway.regression.cluster.executor import ClusterExecutor

                executor = ClusterExecutor(address, site, store, build, self.model, progress)
            executor = executor or LocalExecutor(site, self.workers, build)
            run = Run(
                request, site, store, build, executor, progress, partial(self._remember, site)
            )
            if request.clean and build.exists():
                await asyncio.to_thread(shutil.rmtree, build)
            listed = self._known_model(site)
            record = await run.perform(listed.script_seed if listed else None)
            return await asyncio.to_thread(_report, record, store, site)

    async def report(self) -> Report:
        """The last run's, also while it goes on. Raises the error of one that could not run."""
        site = self.site()
        store = self.store(site)
        if not (record := await asyncio.to_thread(store.last_run)):
            raise WrongStateError("No tests have been run yet. Call vunit_run_tests.")
        if record.error:
            error = GatewayError(
                f"The last run gave no results. {record.error}", **record.error_fields
            )
            error.code = record.error_code
            raise error
        if not record.is_finished:
            record.report.stopped = "The run is still going on, or its gateway was killed."
        return await asyncio.to_thread(_report, record, store, site)

    async def result(self, test_name: str) -> TestResult:
        """A test's latest result, whichever run gave it. A pattern must match just one."""
        site = self.site()
        results = await asyncio.to_thread(self.store(site).results)
        if not results:
            raise WrongStateError("No tests have been run yet. Call vunit_run_tests.")
        result = results[selection.one_of(results, test_name, " that has been run")]
        # The results may have come with a copy of the project.
        return (
            result
            if not result.log or site.holds(result.log)
            else result.model_copy(update={"log": None})
        )

    async def pinpoint(self, result: TestResult) -> None:
        """Completes a failure that its run had no time for, if its sources are unchanged."""
        site = self.site()
        if lacks_detail(result):
            model = await self.model_aside(result.script_seed)
            test, settings = model.by_name.get(result.name), self.settings
            if test and model.digest_of(test) == result.digest:
                async with self._alone(site, ignore_progress):
                    await pinpoint([result], model, settings, threads=1, timeout_s=settings.timeout)

    async def record(
        self,
        test_name: str,
        waveform_format: WaveformFormat | None = None,
        progress: OnProgress = ignore_progress,
    ) -> TestResult:
        """A result with a `waveform`, for the present sources and the seeds of the latest result.

        Reruns the test if there is none yet, and leaves the report and its logs alone.
        """
        site = self.site()
        store = self.store(site)
        name, latest, model = await self._find(site, test_name)
        holds = Freshness(model, site).holds
        for recorded in store.recordings(name):
            assert recorded.waveform
            is_wanted = waveform_format in (None, recorded.waveform.suffix[1:])
            is_latest = not latest or recorded.started >= latest.started
            if is_wanted and is_latest and await asyncio.to_thread(holds, recorded):
                return recorded
        wanted = waveform_format or "ghw"
        result = await self._rerun(site, name, latest, Options(waveform_format=wanted), progress)
        if has_crashed(result) and not (latest and has_crashed(latest)):
            raise CrashError(
                f"Recording {name} made the simulator crash; the test's verdict stands. Another "
                f"waveform_format may work.{_because(result)}"
            )
        if not result.waveform:
            cause = f" {result.recording_error}" if result.recording_error else _because(result)
            raise DesignError(f"{name} gave no waveform.{cause}")
        store.keep_recording(result, wanted)
        store.prune_recordings(1)
        return result

    async def recording(self, test_name: str) -> Path:
        """In GHW, the one format that keeps all types."""
        waveform = (await self.record(test_name, "ghw")).waveform
        assert waveform
        return waveform

    async def launch(self, test_name: str, progress: OnProgress = ignore_progress) -> Launch:
        """Compiles, calls the test's pre_config, and returns the command that VUnit would run."""
        site = self.site()
        name, latest, _ = await self._find(site, test_name)
        result = await self._rerun(site, name, latest, Options("prepare"), progress)
        if not result.launch:
            raise UserScriptError(f"{name} did not get as far as the simulator.{_because(result)}")
        return result.launch

    async def aclose(self) -> None:
        await self.workers.aclose()

    async def _find(self, site: ProjectPaths, pattern: str) -> tuple[str, TestResult | None, Model]:
        results = await asyncio.to_thread(self.store(site).results)
        known = results.get(pattern)
        model = await self.model_aside(known.script_seed if known else None)
        name = selection.one_of(model.by_name, pattern)
        return name, results.get(name), model

    async def _rerun(
        self,
        site: ProjectPaths,
        name: str,
        latest: TestResult | None,
        options: Options,
        tell: OnProgress,
    ) -> TestResult:
        listed = self._known_model(site)
        script_seed = (latest and latest.script_seed) or (listed and listed.script_seed)
        results = self.store(site).results()

        async def choose(model: Model) -> Choice:
            test = model.by_name[selection.one_of(model.by_name, name)]
            names = [each.name for each in selection.with_suites([test], model.tests)]
            if latest:
                names = [n for n in names if n in results and results[n].run_id == latest.run_id]
            return Choice(
                names, dict.fromkeys(names, latest.seed) if latest and latest.seed else {}
            )

        options = replace(options, script_seed=script_seed or new_seed())
        _, done = await self._aside(site, choose, options, tell)
        if not (result := next((each for each in done if each.name == name), None)):
            raise SetupError(f"VUnit did not run {name}. Check VUNIT_MCP_EXTRA_ARGS.")
        return result

    async def _aside(
        self, site: ProjectPaths, choose: Chooser, options: Options, progress: OnProgress
    ) -> tuple[Model, list[TestResult]]:
        """Runs tests in a folder of their own, and stores nothing of them."""
        models = []

        async def remember_and_choose(model: Model) -> Choice:
            models.append(self._remember(site, model))
            return await choose(model)

        executor = LocalExecutor(site, self.workers, site.build_folder())
        folder = site.state / "aside" / secrets.token_hex(4)
        results = []
        async with self._alone(site, progress), self._in_time():
            claim(folder).mkdir()
            await asyncio.to_thread(prune, folder.parent, MAX_SIDE_RUNS_KEPT)
            options = replace(options, test_output=folder, overlay=folder / "overlay")
            events = executor.execute(remember_and_choose, options)
            async with aclosing(events):
                async for event in events:
                    if isinstance(event, TestResult):
                        results.append(event)
                        progress(Progress(len(results), None, event.name))
        return models[0], results

    def _known_model(self, site: ProjectPaths) -> Model | None:
        self.store(site)
        if not self._model:
            with suppress(FileNotFoundError, ValidationError):
                self._model = Model.model_validate_json(_model_file(site).read_bytes())
        return self._model

    async def _valid_model(
        self, site: ProjectPaths, script_seed: str | None = None, *, strictly: bool = False
    ) -> Model | None:
        model = self._known_model(site)
        if not model or (script_seed and model.script_seed not in (None, script_seed)):
            return None
        is_valid = await asyncio.to_thread(model.inputs.are_unchanged, site, strictly=strictly)
        return model if is_valid else None

    def _remember(self, site: ProjectPaths, model: Model) -> Model:
        self._model = model
        replace_file(_model_file(site), model.model_dump_json())
        return model

    @asynccontextmanager
    async def _alone(self, site: ProjectPaths, progress: OnProgress) -> AsyncIterator[None]:
        waiting = Progress(0, None, "Waiting for another run of this project")
        async with locked(self.store(site).lock, lambda: progress(waiting)):
            with blaming_full_disk(site.state):
                yield

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.settings.timeout):
                yield
        except TimeoutError:
            raise TimedOutError(
                f"The run script was stopped after {self.settings.timeout:g} s. "
                "If it needs longer, raise VUNIT_MCP_TIMEOUT."
            ) from None


def _model_file(site: ProjectPaths) -> Path:
    return site.state / f"model.v{CACHE_FORMAT}.json"


def _report(record: RunRecord, store: Store, site: ProjectPaths) -> Report:
    report = record.report.model_copy()
    latest = store.results()
    own = {name: result for name, result in latest.items() if result.run_id == report.run_id}
    report.failed_earlier = [n for n, result in latest.items() if result.failure and n not in own]
    report.results = [
        own.get(name) or TestResult(name=name, status="skipped") for name in record.selected
    ]
    parts = list(filter(None, (record.inputs, record.test_inputs)))
    report.changed = list(dict.fromkeys(path for part in parts for path in part.edits(site)))
    if doubt := next((part.doubt for part in parts if part.doubt), ""):
        report.unverified = f"Not all inputs can be checked: {doubt}."
    return report


def _because(result: TestResult) -> str:
    return f" {result.failure.message}" if result.failure else ""
