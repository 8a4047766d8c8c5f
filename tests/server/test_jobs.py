import asyncio

import pytest

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.jobs import MAX_RUNNING, Jobs, Progress

pytestmark = pytest.mark.anyio


class Work:
    def __init__(self):
        self.may_end = asyncio.Event()
        self.is_tidied = False

    async def __call__(self, progress):
        try:
            progress(Progress(1, 2, "half"))
            await self.may_end.wait()
            return {"answer": 42}
        finally:
            await asyncio.sleep(0.01)
            self.is_tidied = True


async def test_a_job_outlives_its_call_and_keeps_its_reply():
    jobs, work, sent = Jobs(), Work(), []

    async def send(progress):
        sent.append(progress)

    reply = await jobs.run(work, 0.6, send)
    assert (reply.state, reply.progress.message) == ("running", "half")
    assert sent == [Progress(1, 2, "half")]
    work.may_end.set()
    assert [await jobs.get(reply.job).wait(9) for _ in range(2)] == [{"answer": 42}] * 2


async def test_cancelling_waits_for_the_clean_up():
    jobs, work = Jobs(), Work()
    job = jobs.get((await jobs.run(work, 0.01)).job)
    await job.cancel()
    assert work.is_tidied
    with pytest.raises(GatewayError, match="was cancelled"):
        await job.wait(0)


async def test_a_caller_that_gives_up_takes_its_job_with_it():
    jobs, work = Jobs(), Work()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(jobs.run(work, 60), 0.05)
    await asyncio.sleep(0.2)
    assert work.is_tidied


async def test_the_number_of_jobs_is_bounded():
    jobs = Jobs()
    for _ in range(MAX_RUNNING):
        await jobs.run(Work(), 0)
    with pytest.raises(GatewayError, match="jobs are running"):
        await jobs.run(Work(), 0)
    await jobs.aclose()
