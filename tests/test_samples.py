"""What the first release stored still opens."""

import shutil
from pathlib import Path

from hdl_gateway.cli import main
from tests.emulator.harness import batch

SAMPLES = Path(__file__).with_name("samples")


def test_an_emulator_library_of_format_1(tmp_path):
    shutil.copytree(SAMPLES / "library-1/msim", tmp_path / "msim")
    shutil.copytree(SAMPLES / "library-1/mappings", tmp_path / ".hdl-gateway/libraries")
    result = batch(tmp_path, "vsim cores.fast; quit -code [examine y]")
    assert result.returncode == 4, result.stdout


def test_a_probe_transcript_of_format_1(capsys):
    assert main(["probe", "--replay", str(SAMPLES / "probe-1.json")]) == 0
    assert "10 hold, 0 fail, 9 untried." in capsys.readouterr().out
