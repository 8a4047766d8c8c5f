"""Making waveform files, and asking about them without a reader process."""

import os
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

from hdl_gateway.core.replies import as_data
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.hdl.time import NS, parse_time
from hdl_gateway.waves.pool.files import OpenFiles
from hdl_gateway.waves.pool.store import DiskCache
from hdl_gateway.waves.questions import Find, ValuesAt

DESIGNS = Path(__file__).with_name("designs")
OPTIONS = {".ghw": "--wave", ".fst": "--fst", ".vcd": "--vcd"}


def record(design, target, *options, backend="mcode"):
    """Simulates one of DESIGNS with GHDL; the suffix of `target` picks the format."""
    for command in (
        ["-a", "--std=08", DESIGNS / f"{design}.vhd"],
        ["--elab-run", "--std=08", design, *options, f"{OPTIONS[target.suffix]}={target}"],
    ):
        env = os.environ | {"GHDL_BACKEND": backend}
        subprocess.run(
            ["ghdl", *command], cwd=target.parent, env=env, check=True, capture_output=True
        )
    return target


def vcd(declarations, body, timescale="1 ns"):
    """`declarations` are like `wire 4 ! bus [3:0]`, or whole commands; all are in the scope tb."""
    lines = [each if each.startswith("$") else f"$var {each} $end" for each in declarations]
    head = [f"$timescale {timescale} $end", "$scope module tb $end", *lines, "$upscope $end"]
    return "\n".join([*head, "$enddefinitions $end", body])


@contextmanager
def opened(path):
    with closing(OpenFiles(DiskCache(Workspace(path.parent)))) as files:
        yield files.open(path)


def reply_to(question, *sources):
    """The answer, as a tool gives it."""
    return as_data(question.answer(*sources))


def values(source, time, *signals, radix=None):
    return list(ValuesAt(signals, parse_time(time), radix).answer(source).values.values())


def intervals(source, condition, from_time=None, to_time=None):
    """As pairs of ns."""
    found = Find(condition, 1000, from_time=from_time, to_time=to_time).answer(source)
    return [(each.start / NS, each.end / NS) for each in found.intervals]
