import argparse
import asyncio
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from hdl_gateway.core.bundled import EXAMPLE
from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.jobs import Reply
from hdl_gateway.server.client import GatewayClient, over_stdio

REMAINDER = "divider_tb.remainder"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--value", type=int, default=23, help="the remainder to look for")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="work in this new folder, and leave it there"
    )


def run(arguments: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as temporary:
        workspace = arguments.keep or Path(temporary, "example")
        built = shutil.ignore_patterns(".*", "vunit_out", "work")
        shutil.copytree(EXAMPLE, workspace, ignore=built)
        return asyncio.run(_serve_and_tour(workspace, arguments.value))


async def _serve_and_tour(workspace: Path, value: int) -> int:
    # The tour must never load its design into a licensed session, or run another project.
    own = {name: "" for name in os.environ if name.startswith(("VCC_", "VUNIT_MCP_"))}
    own["VCC_TARGETS"] = "emulator"
    async with over_stdio(workspace, env=own) as client:
        try:
            return await _tour(client, value)
        except GatewayError as error:
            # Raised through the client's task groups, it would arrive wrapped in them.
            failure = error
    raise failure


async def _tour(client: GatewayClient, value: int) -> int:
    async def step(title: str, tool: str, **arguments: Any) -> Reply:
        listed = ", ".join(f"{name}={each!r}" for name, each in arguments.items())
        print(f"\n{title}\n  > {tool}({listed})", flush=True)
        start = time.perf_counter()
        reply = await client.call(tool, **arguments)
        print(f"  [{time.perf_counter() - start:.2f} s] ", end="")
        return reply

    print("An MCP client is talking to `hdl-gateway serve`, on a copy of the example divider.")
    suite = await step("Run the VUnit suite", "vunit_run_tests")
    print(f"{suite['passed']} passed, {suite['failed']} failed")
    loaded = await step("Load the divider into a live simulation", "vcc_load", do_file="run.do")
    print(f"{loaded['top']} waits at {loaded['time']} in the target {loaded['target']!r}")
    ran = await step("Run it", "vcc_run", time="8 us")
    print(f"now at {ran['time']}")
    scan = await step(
        f"Was the remainder ever {value}, and when?",
        "vcc_scan_signal",
        signal=REMAINDER,
        find_value=str(value),
    )
    print(f"yes, {scan['match_count']} times:" if scan["found"] else "never")
    for interval in scan["intervals"]:
        print(f"    from {interval['start']} to {interval['end']}")
    return 0 if suite["passed"] and not suite["failed"] else 1
