"""Which results outlast a run."""

import shutil
from collections.abc import Collection
from pathlib import Path

from hdl_gateway.regression.project.model import Model
from hdl_gateway.regression.report.results import (
    TestResult,
)

MAX_VANISHED_KEPT = 1000


def worth_keeping(
    results: dict[str, TestResult], ran: Collection[str], model: Model, build: Path
) -> list[TestResult]:
    """Forgets tests that are gone, but for failures that their seed can bring back.
    The output of those that are forgotten is deleted."""
    gone = results.keys() - model.by_name.keys() - set(ran)
    tried = (None, model.script_seed)
    failed = [
        results[n] for n in gone if results[n].failure and results[n].script_seed not in tried
    ]
    failed.sort(key=lambda result: -result.started)
    gone -= {result.name for result in failed[:MAX_VANISHED_KEPT]}
    kept = [result for name, result in results.items() if name not in gone]
    for log in {results[name].log for name in gone} - {result.log for result in kept}:
        if log and log.parent.resolve().parent == build / "test_output":
            shutil.rmtree(log.parent, ignore_errors=True)
    return kept
