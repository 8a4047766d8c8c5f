import base64
import hashlib
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.debug.page import write_error_page, write_page
from hdl_gateway.regression.report import results
from tests.regression.projects import bench, globbing

MARKUP = "</pre><script>alert(1)</script><img src=x onerror='a'>&amp;{{ 7 * 7 }}"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text("utf-8"))
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def test_the_command_writes_one_file_with_each_failure_explained(tmp_path):
    tests = {"red": f"wait for 20 ns; check(clk = '1', \"{MARKUP}\");", "green": "null;"}
    (tmp_path / "hdl").mkdir()
    (tmp_path / "hdl/tb_a.vhd").write_text(
        bench("tb_a", tests, "signal clk : bit;", "clk <= not clk after 5 ns;").replace("20", "21")
    )
    (tmp_path / "run.py").write_text(globbing())
    command = [sys.executable, "-m", "hdl_gateway", "test", "--html", "out/report.html"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 1

    page = Page(tmp_path / "out/report.html")
    assert "VUnit: failed" in page.text
    # In the message, the source and the log.
    assert page.text.count(MARKUP) == 3
    rows = [row["data-status"] for row in page.all("tr") if row]
    assert sorted(rows) == ["failed", "passed"]
    (picture,) = page.all("img")
    assert base64.b64decode(picture["src"].removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
    assert "tb_a.clk" in page.texts
    assert [tag for tag, given in page.tags if {"src", "href"} & given.keys()] == ["img"]
    (script,) = [text for text in page.texts if "applyFilter" in text]
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert len(page.all("script")) == 1
    assert any(allowed in meta.get("content", "") for meta in page.all("meta"))


@pytest.mark.anyio
async def test_a_report_from_elsewhere_is_text_and_reads_no_source_outside(tmp_path):
    (tmp_path / "private.txt").write_text("not for the page\n")
    failure = results.Failure(kind="check", message=MARKUP, file=tmp_path / "private.txt", line=1)
    result = results.TestResult(name=f'"{MARKUP}', status="failed", seed=MARKUP, failure=failure)
    report = results.Report(run_id="", started=0, results=[result], warnings=[MARKUP])
    await write_page(report, tmp_path / "page.html", Workspace(tmp_path / "workspace"))
    page = Page(tmp_path / "page.html")
    assert (len(page.all("script")), page.all("img")) == (1, [])
    assert page.all("details")[0]["data-text"] == f'"{MARKUP} {MARKUP}'
    assert "not for the page" not in page.text


def test_a_run_without_results_replaces_the_page(tmp_path):
    write_error_page(MARKUP, tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert ("could not run" in page.text, MARKUP in page.text) == (True, True)
