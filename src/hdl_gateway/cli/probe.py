import argparse
import asyncio
from collections import Counter
from pathlib import Path

from pydantic import ValidationError

from hdl_gateway.core.errors import BadFileError, SetupError
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.live.link.transcript import ProbeTranscript, Recorder, Replay
from hdl_gateway.live.probe import CheckedAssumption, probe
from hdl_gateway.live.settings import VccSettings
from hdl_gateway.live.targets import Targets
from hdl_gateway.vcc.client import Event, VccConnection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", help="a name from VCC_TARGETS; default: the default target")
    parser.add_argument("--signal", help="a logged bit or vector that changes; default: a clock")
    parser.add_argument(
        "--allow-changes",
        action="store_true",
        help="also run, force and restart, which destroys the state of the simulation",
    )
    files = parser.add_mutually_exclusive_group()
    files.add_argument(
        "--transcript",
        type=Path,
        metavar="FILE",
        help="default: .hdl-gateway/probe/transcript.json",
    )
    files.add_argument(
        "--replay", type=Path, metavar="FILE", help="check a transcript instead of a host"
    )


def run(arguments: argparse.Namespace) -> int:
    findings = asyncio.run(_replay(arguments.replay) if arguments.replay else _record(arguments))
    width = max(len(finding.assumption) for finding in findings)
    for finding in findings:
        detail = " ".join(finding.detail.split())
        print(f"{finding.verdict:8} {finding.assumption:{width}}  {detail}".rstrip())
    counts = Counter(finding.verdict for finding in findings)
    print(f"{counts['holds']} hold, {counts['fails']} fail, {counts['untried']} untried.")
    return 1 if counts["fails"] else 0


async def _record(arguments: argparse.Namespace) -> list[CheckedAssumption]:
    workspace, settings = Workspace(Path.cwd()), VccSettings.load()
    endpoint = Targets(workspace, settings).endpoint(arguments.target)
    path = arguments.transcript or workspace.state_dir("probe") / "transcript.json"
    events: list[Event] = []
    try:
        async with asyncio.timeout(settings.cmd_timeout_s):
            connection = await VccConnection.open(endpoint, events.append)
    except OSError as error:
        raise SetupError(f"{endpoint} cannot be reached: {str(error) or 'no response'}.") from None
    recording = Recorder(connection, events, settings.cmd_timeout_s)
    print(f"Probing {endpoint}. The transcript goes to {workspace.relative(path)}.")
    try:
        # Opened first, so that a bad path is found before a session is spent.
        with path.open("w", encoding="utf-8") as file:
            findings = await probe(recording, arguments.signal, arguments.allow_changes)
            transcript = ProbeTranscript(
                signal=arguments.signal,
                with_changes=arguments.allow_changes,
                exchanges=recording.exchanges,
            )
            file.write(transcript.model_dump_json(indent=1))
    finally:
        connection.close()
    return findings


async def _replay(path: Path) -> list[CheckedAssumption]:
    try:
        transcript = ProbeTranscript.model_validate_json(
            path.read_text("utf-8-sig", errors="replace")
        )
        if not transcript.exchanges:
            raise BadFileError(f"{path} holds no exchanges.")
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise BadFileError(f"{path} is not a transcript of format 1: {problem}.") from None
    return await probe(Replay(transcript), transcript.signal, transcript.with_changes)
