"""Exit status: 0 passed, 1 the design or a limit failed, 2 could not run."""

import argparse
import asyncio
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.jobs import Reply
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway
from hdl_gateway.server.toolsets.synth import Family

# Each option's name, and the reply's field that it limits.
_LIMITS = {
    "luts": "luts",
    "flip-flops": "flip_flops",
    "rams": "rams",
    "dsps": "dsps",
    "logic-depth": "logic_depth",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = __doc__
    parser.add_argument("top", metavar="TOP", help="entity, library.entity or entity(architecture)")
    parser.add_argument(
        "files", nargs="*", metavar="[LIBRARY=]FILE", help="default: the VUnit project's"
    )
    parser.add_argument("-g", "--generic", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--standard", help="93, 2002, 2008 or 2019")
    parser.add_argument("--family", choices=get_args(Family), default="generic")
    for option, field in _LIMITS.items():
        parser.add_argument(f"--max-{option}", dest=field, type=int, metavar="N")
    parser.add_argument("--check-only", action="store_true", help="do not estimate resources")
    parser.add_argument("--prove", action="store_true", help="fail unless assertions are proved")
    parser.add_argument(
        "--bounded", action="store_true", help="as --prove, but holding to the depth is enough"
    )
    parser.add_argument("--depth", type=int, default=20, metavar="CYCLES", help="default: 20")
    parser.add_argument("--json", action="store_true", help="print the tools' replies")


def run(arguments: argparse.Namespace) -> int:
    limits = {field: getattr(arguments, field) for field in _LIMITS.values()}
    limits = {field: limit for field, limit in limits.items() if limit is not None}
    if limits and arguments.check_only:
        raise GatewayError("--check-only counts nothing, so it cannot go with a --max- option.")
    replies = asyncio.run(_call_tools(arguments))
    faults = list(_faults(replies, limits, arguments.bounded))
    if arguments.json:
        print(json.dumps({"passed": not faults, "faults": faults, **replies}, indent=2))
    else:
        for reply in replies.values():
            print(*_describe(reply), sep="\n")
        print(f"FAILED: {'; '.join(faults)}" if faults else "PASSED")
    return 1 if faults else 0


async def _call_tools(arguments: argparse.Namespace) -> dict[str, Reply]:
    if any("=" not in pair for pair in arguments.generic):
        raise GatewayError("Write each generic as -g NAME=VALUE.")
    design: dict[str, Any] = {
        "top": arguments.top,
        "files": arguments.files,
        "generics": dict(pair.split("=", 1) for pair in arguments.generic),
        "standard": arguments.standard,
        "wait_s": sys.maxsize,
    }
    # The estimate includes the check.
    steps: dict[str, dict[str, Any]] = (
        {"check": {}} if arguments.check_only else {"resources": {"family": arguments.family}}
    )
    if arguments.prove or arguments.bounded:
        steps["prove"] = {"depth": arguments.depth}
    replies = {}
    async with Gateway(Workspace(Path.cwd()), ["synth"]) as gateway:
        for step, own in steps.items():
            replies[step] = reply = await gateway.call(f"synth_{step}", design | own)
            if reply.get("errors"):
                break
            if not reply["ok"]:
                raise GatewayError(reply["error"])
    return replies


def _faults(replies: dict[str, Reply], limits: dict[str, int], bounded: bool) -> Iterator[str]:
    for reply in replies.values():
        if reply.get("errors"):
            yield f"the check found {reply['errors']} error{'s' * (reply['errors'] > 1)}"
        for field, limit in limits.items():
            if field in reply and (reply[field] is None or reply[field] > limit):
                yield f"{field} is {reply[field]}, over the limit of {limit}"
        if reply.get("verdict") == "failed":
            yield "an assertion fails"
        if reply.get("verdict") == "holds_to_depth" and not bounded:
            yield "the assertions are not proved (--bounded accepts that)"


def _describe(reply: Reply) -> Iterator[str]:
    for each in reply.get("diagnostics", ()):
        yield "{file}:{line}:{column}: {severity}: {message} [{kind}]".format(**each)
    if "omitted" in reply:
        yield reply["omitted"]
    if "errors" in reply:
        yield "Errors: {errors}. Warnings: {warnings}.".format(**reply)
    if "luts" in reply:
        row = "{luts:>8} {flip_flops:>11} {rams:>5} {dsps:>5}  {path}".format
        yield row(luts="LUTs", flip_flops="Flip-flops", rams="RAMs", dsps="DSPs", path="")
        yield row(**reply, path=f"total for {reply['family']}")
        yield from (row(**each) for each in reply["instances"])
        yield "Logic depth: {logic_depth}. {estimate}".format(**reply)
    if "verdict" in reply:
        yield "Verdict: {verdict}. Assertions: {assertion_count}. Depth: {depth}.".format(**reply)
        for each in reply.get("failures", ()):
            yield "{file}:{line}: {name} fails at {time}".format(**each, time=reply["time"])
        for place in reply.get("not_checked_in_translate_off", ()):
            yield f"{place}: not checked, as it is in a translate_off region"
        yield from (
            f"{key.title()}: {reply[key]}" for key in ("counterexample", "note") if key in reply
        )
