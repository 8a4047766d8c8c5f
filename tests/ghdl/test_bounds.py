"""What is read inside GHDL, and what is recorded, against what GHDL's own code reports."""

import json
import os
import re
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from hdl_gateway.ghdl.runtime.plugin import python_plugin
from hdl_gateway.hdl.logic import LOGIC_VALUES
from hdl_gateway.hdl.paths import format_path, parse_path
from hdl_gateway.hdl.types import from_json, select
from hdl_gateway.waves.formats.ghw.reader import GhwReader

HERE = Path(__file__).parent
UNKNOWN = {
    *("tb.seed", "tb.beat", "tb.narrow", "tb.by_model", "tb.words", "tb.held", "tb.pair"),
    *("tb.local_word", "tb.local_box", "tb.fixed_beat", "tb.main.process_word", "tb.counted"),
    *("tb.nested_word", "tb.main.nested_word", "tb.area.nested_word"),
    *("tb.generic_package.word", "tb.each(2).part.word", "tb.each(3).part.word"),
}


@pytest.fixture(scope="module", params=["mcode", "llvm"])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    lines = (HERE / "bounds.vhd").read_text().splitlines(keepends=True)
    if request.param == "llvm":
        # It cannot compile an entity with a generic type.
        lines = [line for line in lines if "generic_type" not in line]
    (folder / "bounds.vhd").write_text("".join(lines))
    library, added = python_plugin("probe:start")
    env = os.environ | added | {"PYTHONPATH": str(HERE), "GHDL_BACKEND": request.param}
    for command in (["-a", "bounds.vhd"], ["--elab-run", "tb", f"--vpi={library}"]):
        words = ["ghdl", command[0], "--std=08", *command[1:]]
        done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return SimpleNamespace(
        reported=re.findall(r"show (\S+) (\S+) (\S+) (\S*)", done.stdout),
        seen=json.loads((folder / "seen.json").read_text()),
        recording=folder / "wave.ghw",
    )


def test_only_types_of_generic_and_nested_packages_are_refused(run):
    refused = {name: each["value"] for name, each in run.seen.items() if not is_read(each)}
    assert refused.keys() == UNKNOWN
    assert all("generic or nested package" in message for message in refused.values())


def test_every_other_vector_has_the_bounds_and_value_that_ghdl_reports(run):
    compared = 0
    for name, *reported in run.reported:
        path = parse_path(name)
        length = next(n for n in range(len(path), 0, -1) if format_path(path[:n]) in run.seen)
        if is_read(seen := run.seen[format_path(path[:length])]):
            kind, scalars = from_json(seen["type"]), seen["value"]
            for step in path[length:]:
                kind, offset = select(kind, step, name)
                scalars = scalars[offset:]
            bits = "".join(LOGIC_VALUES[each] for each in scalars[: kind.scalar_count])
            assert [str(kind.left), str(kind.right), bits] == reported, name
            compared += 1
    assert compared >= 60


def test_an_integer_is_read_whether_or_not_its_range_is_known(run):
    level = run.seen["tb.each(2).part.level"]
    assert (level["type"]["low"], level["type"]["high"], level["value"]) == (1, 3, [2])
    assert run.seen["tb.count"]["value"] == [11]


def test_the_recording_has_just_the_signals_that_can_be_read(run):
    signals = {n: s for n, s in run.seen.items() if s["kind"] in ("signal", "in") and is_read(s)}
    with closing(GhwReader(run.recording)) as reader:
        reader.refresh()
        assert {format_path(each.path) for each in reader.signals} == signals.keys()
        for each in reader.signals:
            seen = signals[format_path(each.path)]
            assert reader.scalars_at(each.ids, 0) == seen["value"]
            assert outline(each.type) == outline(from_json(seen["type"]))


def is_read(seen):
    return isinstance(seen["value"], list)


def outline(kind):
    """GHW names an unbounded port's type after its base type."""
    return re.sub(r"name='\w+'", "", repr(kind))
