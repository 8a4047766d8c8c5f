"""Runs inside GHDL, and writes down every object as the agent sees it when the simulation ends."""

import atexit
import json
from pathlib import Path

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.ghdl.runtime.late_recording import WaveformWriter
from hdl_gateway.ghdl.runtime.model import ROOT, ScalarRange
from hdl_gateway.ghdl.runtime.objects import RunningDesign
from hdl_gateway.hdl.paths import format_path
from hdl_gateway.hdl.types import to_json


def start():
    start.writer = WaveformWriter("wave.ghw")
    atexit.register(
        lambda: Path("seen.json").write_text(json.dumps(dict(_objects(RunningDesign()))))
    )


def _objects(design, scope=ROOT, outer=()):
    for each in design.declarations(scope, False) + design.declarations(scope, True):
        path = (*outer, *each.steps)
        if not each.type:
            yield from _objects(design, each.id, path)
            continue
        try:
            value = design.read(ScalarRange(each.id, 0, each.type.scalar_count))
        except GatewayError as error:
            value = str(error)
        yield format_path(path), {"kind": each.kind, "type": to_json(each.type), "value": value}
