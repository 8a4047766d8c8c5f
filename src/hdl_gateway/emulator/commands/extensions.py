"""Commands of our own, which spare the gateway many round trips. Each replies with JSON."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from hdl_gateway.emulator.commands.examining import bounded_history
from hdl_gateway.emulator.commands.table import command, usage
from hdl_gateway.emulator.hierarchy import Found
from hdl_gateway.emulator.session import Session
from hdl_gateway.hdl.paths import format_path
from hdl_gateway.hdl.types import ValueType, to_json
from hdl_gateway.waves.history import logic_values


@command("gateway_info", is_extension=True)
def info(session: Session, words: list[str]) -> str:
    design = session.loaded
    recording = design and design.recording
    return json.dumps(
        {
            "session": session.id,
            "load": session.load_count,
            "top": design and format_path(design.hierarchy.top.path),
            "time": session.now,
            "status": session.status,
            "recording": recording and session.workspace.relative(recording.path),
        }
    )


@command("gateway_signals", is_extension=True)
def signals(session: Session, words: list[str]) -> str:
    types: dict[ValueType, int] = {}
    listed = [
        (format_path(node.path), types.setdefault(Found(node).type, len(types)))
        for node in session.design.hierarchy.signals()
    ]
    return json.dumps({"types": [to_json(kind) for kind in types], "signals": listed})


@command("gateway_history", is_extension=True)
def history(session: Session, words: list[str]) -> str:
    if len(words) != 3 or not (words[1].isdecimal() and words[2].isdecimal()):
        raise usage("gateway_history SIGNAL FROM_FS TO_FS")
    found = session.design.hierarchy.find(words[0])
    changes = bounded_history(session, found, int(words[1]), int(words[2]))
    values: list[Any] = [""] * len(changes.times)
    if not (letters := logic_values(found.type)):
        values = changes.values.tolist()
    elif width := found.type.scalar_count:
        text = np.frombuffer(letters.encode(), np.uint8)[changes.values]
        values = text.view(f"S{width}").ravel().astype(str).tolist()
    kind = to_json(found.type)
    return json.dumps(
        {"path": found.name, "type": kind, "times": changes.times.tolist(), "values": values}
    )


@command("gateway_messages", is_extension=True)
def messages(session: Session, words: list[str]) -> str:
    if len(words) != 1 or not words[0].isdecimal():
        raise usage("gateway_messages FIRST")
    total, kept = session.transcript.report_count, session.transcript.reports
    newest = list(kept)[-(total - int(words[0])) :] if total > int(words[0]) else []
    return json.dumps({"total": total, "messages": [asdict(report) for report in newest]})


@command("gateway_diagnostics", is_extension=True)
def diagnostics(session: Session, words: list[str]) -> str:
    taken = [asdict(diagnostic) for diagnostic in session.transcript.diagnostics]
    session.transcript.diagnostics.clear()
    return json.dumps(taken)
