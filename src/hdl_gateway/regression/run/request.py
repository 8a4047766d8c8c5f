"""What a run is asked to do."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.regression.project.model import Model, TestCase
from hdl_gateway.regression.report.results import (
    TestResult,
    WaveformFormat,
)


def all_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class RunRequest:
    patterns: Sequence[str] = ()
    with_attributes: Sequence[str] = ()
    without_attributes: Sequence[str] = ()
    only: Literal["failed", "affected"] | None = None
    seed: str | None = None
    threads: int | None = None
    timeout_s: float | None = None
    test_timeout_s: float | None = None
    fail_fast: bool = False
    clean: bool = False
    verbose: bool = False
    waveform_format: WaveformFormat | None = None
    output_dir: str | None = None
    # A further filter on the tests that the patterns and attributes select.
    narrow: Callable[[Model, list[TestCase]], list[TestCase]] | None = None


def valid_seed(seed: str | None) -> str | None:
    if seed is None:
        return None
    if not re.fullmatch(r"[0-9a-fA-F]{1,16}", seed):
        raise GatewayError(f"The seed {excerpt(seed)!r} is not 1 to 16 hexadecimal digits.")
    return seed.lower().zfill(16)


def seeds_for(
    tests: Sequence[TestCase], request: RunRequest, history: Mapping[str, TestResult]
) -> dict[str, str]:
    if seed := valid_seed(request.seed):
        return {test.name: seed for test in tests}
    if not request.only:
        return {}
    # With a new seed, a failure could go away and look fixed.
    before = (history.get(test.name) for test in tests)
    unpassed = {each.name: each.seed for each in before if each and each.status != "passed"}
    by_suite = {test.suite: unpassed[test.name] for test in tests if test.name in unpassed}
    return {test.name: seed for test in tests if (seed := by_suite.get(test.suite))}
