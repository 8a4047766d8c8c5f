from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from hdl_gateway.server.tools import Call, Effect, Toolset
from hdl_gateway.server.toolsets.vunit import TestName

if TYPE_CHECKING:
    from hdl_gateway.debug.live_session import DebugSession
    from hdl_gateway.debug.replies import Explanation

toolset = Toolset(
    "When a test fails, call vunit_explain_failure before reading logs or waveforms: one reply has "
    "the source, the signals that feed the failure and the lines that assign them. To try a "
    "theory without editing, vunit_debug_test opens the test as a live target: vcc_force, then "
    'vcc_run with time "-all", whose test_verdict says whether it would pass. A forced pass is not '
    "a fix: edit the source and run the tests again."
)


@toolset.tool(Effect.EXECUTES, job=True)
async def vunit_explain_failure(call: Call, test_name: TestName) -> "Explanation":
    """Why a test failed: the source line, a table and picture of the signals that lead to it, the
    first unknown, what stopped in a hang, and where it left a recorded pass. Reruns it with the
    same seed."""
    from hdl_gateway.debug.explain import explain_test

    services = call.services
    return await explain_test(
        services.project, services.waves, services.designs, test_name, call.progress
    )


@toolset.tool(Effect.EXECUTES, job=True)
async def vunit_debug_test(
    call: Call,
    test_name: TestName,
    stop_at: Annotated[
        str | None, Field(description='Such as "800 ns"; default: just before the failure')
    ] = None,
) -> "DebugSession":
    """Open a test, with its generics and seed, as a paused live target for the vcc_ tools and
    live:TARGET. Four are kept, each until it is idle for 30 min."""
    from hdl_gateway.debug.live_session import debug_test

    services = call.services
    return await debug_test(services.project, services.targets, test_name, stop_at, call.progress)
