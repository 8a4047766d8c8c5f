import json

import pytest

from hdl_gateway.cli import main
from tests.synth.designs import COUNTER, entity, line_of

LATCH = entity("y <= a when b = '1'; -- here")
BOUNDED = COUNTER.replace("q <= count;", "q <= count; assert count /= 100;")


@pytest.mark.parametrize(
    ("text", "words", "status", "printed"),
    [
        (COUNTER, "counter top.vhd --max-flip-flops 4", 0, "PASSED"),
        (COUNTER, "counter top.vhd -g width=9 --max-luts 3", 1, "over the limit of 3"),
        (COUNTER, "counter top.vhd --max-flip-flops 0", 1, "flip_flops is 4"),
        (LATCH, "top top.vhd", 1, f"top.vhd:{line_of(LATCH)}:1: error: latch inferred"),
        (entity(""), "top top.vhd --check-only", 1, "[missing_driver]"),
        (BOUNDED, "counter top.vhd -g width=8 --check-only --prove", 1, "not proved"),
        (BOUNDED, "counter top.vhd -g width=8 --check-only --bounded", 0, "holds_to_depth"),
        (entity("y <= a; assert a = b;"), "top top.vhd --bounded", 1, "Counterexample: .hdl-"),
        (COUNTER, "counter top.vhd --check-only --prove", 2, "has no assertion"),
        (COUNTER, "nope top.vhd", 2, "No entity 'nope'"),
        (COUNTER, "counter top.vhd --check-only --max-luts 1", 2, "counts nothing"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_exit_status(tmp_path, monkeypatch, capsys, text, words, status, printed):
    (tmp_path / "top.vhd").write_text(text)
    monkeypatch.chdir(tmp_path)
    assert main(["synth", *words.split()]) == status
    assert printed in "".join(capsys.readouterr())


def test_json(tmp_path, monkeypatch, capsys):
    (tmp_path / "top.vhd").write_text(COUNTER)
    monkeypatch.chdir(tmp_path)
    assert main(["synth", "counter", "top.vhd", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["passed"], printed["resources"]["flip_flops"]) == (True, 4)
