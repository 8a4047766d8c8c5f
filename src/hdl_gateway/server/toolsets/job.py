from typing import Annotated

from pydantic import Field

from hdl_gateway.core.jobs import Unfinished
from hdl_gateway.server.tools import DEFAULT_WAIT_S, Call, Effect, Toolset, WaitSeconds

toolset = Toolset(
    'Every reply has "ok". Times are text with a unit, such as "100 ns". Paths are relative to '
    'the workspace. A reply with "state": "running" is not a result yet: pass its "job" to '
    "job_wait."
)

JobId = Annotated[str, Field(description='The "job" of a reply whose state was "running"')]


@toolset.tool(Effect.READS)
async def job_wait(
    call: Call, job: JobId, wait_s: WaitSeconds = DEFAULT_WAIT_S
) -> Unfinished | object:
    """Wait for a job. Returns the job's own reply, or its progress if it is still running."""
    return await call.services.jobs.get(job).wait(wait_s, call.send_progress)


@toolset.tool(Effect.EXECUTES)
async def job_cancel(call: Call, job: JobId) -> Unfinished | object:
    """Stop a job and the processes it started. A job that has ended gives its own reply."""
    found = call.services.jobs.get(job)
    await found.cancel()
    return Unfinished("cancelled", job) if found.task.cancelled() else found.task.result()
