"""The report files of `test` and `merge`."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.regression.report import junit
from hdl_gateway.regression.report.results import Report
from hdl_gateway.regression.service import Project


@dataclass(frozen=True)
class ReportFiles:
    workspace: Workspace
    junit: Path | None
    html: Path | None

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")
        add("--html", type=Path, metavar="FILE", help="write them as one page that needs no others")

    async def write(self, report: Report, project: Project | None = None) -> None:
        """JUnit comes first, as the page runs failed tests again for their waveforms."""
        if self.junit:
            junit.write_report(report, self.junit, self.workspace)
        if self.html:
            from hdl_gateway.debug.page import write_page

            await write_page(report, self.html, self.workspace, project)

    def write_error(self, message: str) -> None:
        """Also called before the work begins, so that an old green file never outlasts it."""
        if self.junit:
            junit.write_error(message, self.junit)
        self._write_message_page(message)

    def write_empty(self, message: str) -> None:
        if self.junit:
            junit.write_empty(self.junit)
        self._write_message_page(message)

    def _write_message_page(self, message: str) -> None:
        if self.html:
            from hdl_gateway.debug.page import write_error_page

            write_error_page(message, self.html)
