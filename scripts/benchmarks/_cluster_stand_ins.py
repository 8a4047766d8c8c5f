"""Sleeps where a worker would call the run script. All else is the real cluster executor."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping

from hdl_gateway.regression.cluster.executor import ClusterExecutor
from hdl_gateway.regression.cluster.order import ClusterRun, PlannedTest
from hdl_gateway.regression.project.model import Model
from hdl_gateway.regression.report.results import TestResult
from hdl_gateway.regression.run.executor import Event, Started
from hdl_gateway.regression.run.options import ScriptOptions


def duration_of(name: str) -> float:
    """A name ends in the test's milliseconds."""
    return int(name.rpartition("_")[2]) / 1000


class SleepingOrder(ClusterRun):
    async def execute(
        self, tests: Mapping[str, PlannedTest], worker: str, threads: int
    ) -> AsyncGenerator[Event, None]:
        for name in tests:
            yield Started(TestResult(name=name, status="skipped", started=time.time()))
            await asyncio.sleep(duration_of(name))
            yield TestResult(name=name, status="passed", seconds=duration_of(name))


class SleepingExecutor(ClusterExecutor):
    def order(self, model: Model, options: ScriptOptions) -> ClusterRun:
        return SleepingOrder(**vars(super().order(model, options)))
