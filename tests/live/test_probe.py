import json
import sys

import pytest

from hdl_gateway.cli import main
from hdl_gateway.toolchain import process
from tests.live.design import write_design
from tests.live.hosts import emulator, stand_in


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_every_assumption_holds_of_the_emulator_and_replays(tmp_path, monkeypatch, capsys, flags):
    monkeypatch.chdir(write_design(tmp_path))
    with emulator(tmp_path, "-do", "do run.do; run 100 ns", *flags) as endpoint:
        monkeypatch.setenv("VCC_TARGETS", f"lab={endpoint}")
        assert main(["probe", "--transcript", "read.json"]) == 0, capsys.readouterr().out
        assert "10 hold, 0 fail, 9 untried." in capsys.readouterr().out
        assert main(["probe", "--allow-changes", "--transcript", "all.json"]) == 0
    report = capsys.readouterr().out
    assert "19 hold, 0 fail, 0 untried." in report, report

    sent = [each["tcl"] for each in json.loads((tmp_path / "read.json").read_text())["exchanges"]]
    changes = ("run ", "step", "force", "when", "wave", "restart", "set ::hdl", "if ")
    assert not [tcl for tcl in sent if tcl.startswith(changes)]
    assert main(["probe", "--replay", "all.json"]) == 0
    assert capsys.readouterr().out == report.partition("\n")[2]


@pytest.mark.anyio
async def test_quotes_what_a_host_does_differently(tmp_path):
    async with stand_in("proc simtime {} {return soon}") as host:
        command = [sys.executable, "-m", "hdl_gateway", "probe"]
        env = {"VCC_TARGETS": f"lab={host.endpoint}"}
        done = await process.run(command, timeout_s=60, cwd=tmp_path, env=env)
    assert done.status == 1
    assert "answered simtime with 'soon'" in done.output
    assert (tmp_path / ".hdl-gateway/probe/transcript.json").is_file()


def test_starts_no_host_and_refuses_other_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.json").write_text('{"format": 2}')
    assert main(["probe"]) == 2
    assert "No host is running" in capsys.readouterr().err
    assert main(["probe", "--replay", "other.json"]) == 2
    assert "not a transcript of format 1" in capsys.readouterr().err
