"""Splitting a run among the jobs of a CI matrix."""

import asyncio
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from hdl_gateway.errors import GatewayError, excerpt
from hdl_gateway.hdl.source import NOT_CODE
from hdl_gateway.regression.locating import read_source
from hdl_gateway.regression.model import Model, TestCase
from hdl_gateway.regression.project import Project
from hdl_gateway.regression.session import Options
from hdl_gateway.regression.shard_setup import Setup, Surveyor
from hdl_gateway.regression.simulators import simulator_version
from hdl_gateway.regression.store import locked
from hdl_gateway.regression.worker.observing import CONTENT, digest

MAX_SHARDS = 10_000
_COMMON_SEED = "0" * 16
UNSTABLE_NAMES = (
    "The run script names its tests differently on each call, so shards would lose tests. If it "
    "draws from Python's `random`, give every shard the same --seed, such as the first 16 digits "
    "of the commit. Names from the time, uuid or numpy have to be made repeatable in the script."
)


@dataclass(frozen=True)
class Shard:
    # From 1.
    index: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
            raise GatewayError(
                f"The shard {excerpt(text)!r} is not I/N with I from 1 to N, such as 2/4. "
                f"N is {MAX_SHARDS} at most."
            )
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    def share(self, tests: list[TestCase]) -> list[TestCase]:
        """Dealt out by name alone, since durations and file order differ between machines."""
        suites = sorted({test.suite for test in tests})
        own = set(suites[self.index - 1 :: self.count])
        return [test for test in tests if test.suite in own]


@dataclass
class Split:
    """Narrows a run to a shard, and notes what a merge needs to know of the whole."""

    shard: Shard
    seed: str | None
    surveyor: Surveyor
    # From calls of the run script: an earlier one, the run's, and one that all shards seed alike.
    listed: Model
    ran: Model
    common: Model
    all_tests: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)

    @classmethod
    async def of(
        cls, shard: Shard, project: Project, seed: str | None, output_dir: str | None
    ) -> Self:
        site = project.site()
        surveyor = Surveyor(site, site.build_folder(output_dir))
        common = listed = await project.model()
        if listed.script_seed:
            options = Options("describe", _COMMON_SEED)
            async with (
                locked(site.state / "listing.lock"),
                asyncio.timeout(site.settings.timeout),
                project.workers.session(site, site.state / "listing", options) as session,
            ):
                await session.finish()
                common = session.model
        return cls(shard, seed, surveyor, listed, listed, common)

    async def setup(self, project: Project) -> Setup:
        """Once the shard has run."""
        model, record = self.ran, project.store().last_run()
        # Without the build and the back end, which differ between distributions.
        version = re.search(r"\d+(\.\d+)+", await simulator_version(model) or "")
        settings = self.surveyor.settings(
            self.common if model.script_seed else model,
            [self.listed, model],
            {model.by_name[name].testbench for name in self.all_tests},
            f"{model.simulator} {version and version[0]}",
        )
        inputs = [model.inputs, *filter(None, [record.test_inputs if record else None])]
        seen = (Path(one.path) for each in inputs for one in each.paths if one.kind == CONTENT)
        files, read = await asyncio.to_thread(self.surveyor.files, seen, model)
        return Setup(settings=settings, files=files, read=read)

    def narrow(self, model: Model, tests: list[TestCase]) -> list[TestCase]:
        # With a seed, names drawn from `random` may differ from those of another listing.
        may_differ = self.seed and self.listed.script_seed
        if not may_differ and (odd := {test.name for test in tests} - self.listed.by_name.keys()):
            raise GatewayError(f"{UNSTABLE_NAMES} Only one of two calls had {excerpt(min(odd))}.")
        self.ran = model
        self.all_tests = sorted(test.name for test in tests)
        codes: dict[str, list[str]] = {}
        for file in model.files:
            if not file.is_builtin:
                codes.setdefault(f"{file.library}/{file.path.name}", []).append(_code(file.path))
        self.sources = {name: digest("".join(sorted(each))) for name, each in codes.items()}
        return self.shard.share(tests)


def _code(path: Path) -> str:
    """The same whatever line ends a checkout has, and whatever date a generator's comment."""
    code = NOT_CODE.sub(lambda m: " " if m[0][0] in "-/" else m[0], read_source(path))
    return digest(" ".join(code.split()))
