"""An explanation, as the tool and the HTML page give it."""

from dataclasses import dataclass
from pathlib import Path

from hdl_gateway.core.replies import inline, nullable
from hdl_gateway.debug.answers import Findings
from hdl_gateway.hdl.time import Time
from hdl_gateway.regression.report.replies import FailureEntry


@dataclass(frozen=True)
class DivergingSignal:
    path: str
    # Its value in each run.
    failing: str
    passing: str


@dataclass(frozen=True, kw_only=True)
class FirstDifference:
    # Null if there is none up to the failure.
    time: Time | None = nullable()
    # The first few that differ then.
    signals: list[DivergingSignal]
    total: int


@dataclass(frozen=True, kw_only=True)
class Divergence:
    # The recording of the pass, for the `wave_` tools.
    passing_source: Path
    difference: FirstDifference | None = inline()
    note: str | None


@dataclass(frozen=True, kw_only=True)
class Explanation:
    failure: FailureEntry = inline()
    # The source around the failure, with `>` before its line.
    excerpt: list[str] | None = None
    # Whether the same failure came again when the test was recorded.
    repeated: bool | None = None
    notes: list[str] | None = None
    # The recording, for the `wave_` tools.
    source: Path | None = None
    # From a recording of this test passing, if there is one.
    divergence: Divergence | None = None
    findings: Findings | None = inline()
