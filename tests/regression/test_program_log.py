import json
from datetime import datetime

import pytest

pytestmark = pytest.mark.anyio


async def test_the_workers_programs_are_logged_in_runs_and_reruns(box, monkeypatch):
    log = box.root / "hdl" / "programs.log"
    monkeypatch.setenv("HDL_GATEWAY_LOG", str(log))
    box.simple(bad="check_equal(1, 2);", ok="null;")

    def simulations():
        lines = list(map(json.loads, log.read_text().splitlines()))
        assert all(datetime.fromisoformat(line["time"]).tzinfo and line["pid"] for line in lines)
        return [line["cwd"] for line in lines if line["command"][1:2] == ["--elab-run"]]

    assert (await box.run())["stale"] is False
    # The third finds the check's line.
    assert simulations() == [str(box.root)] * 3
    await box.call("get_test_waveform", test_name="*.ok")
    assert len(simulations()) == 4
    assert (await box.run("*.ok", only="affected"))["verdict"] == "unaffected"
