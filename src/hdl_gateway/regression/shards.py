"""Splitting a run among the jobs of a CI matrix."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from hdl_gateway.errors import GatewayError, excerpt
from hdl_gateway.hdl.source import NOT_CODE
from hdl_gateway.regression.locating import read_source
from hdl_gateway.regression.model import Model, TestCase
from hdl_gateway.regression.worker.observing import digest

MAX_SHARDS = 10_000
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
    # From an earlier call of the run script, if the names have to be the same.
    listed: Model | None
    all_tests: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, shard: Shard, listed: Model, seed: str | None) -> Self:
        """With a seed, names drawn from `random` may differ from those of another listing."""
        return cls(shard, None if seed and listed.script_seed else listed)

    def narrow(self, model: Model, tests: list[TestCase]) -> list[TestCase]:
        if self.listed and (odd := {test.name for test in tests} - self.listed.by_name.keys()):
            raise GatewayError(f"{UNSTABLE_NAMES} Only one of two calls had {excerpt(min(odd))}.")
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
