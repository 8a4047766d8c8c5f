"""Explaining a failure, against one recorded run of the same test. Both go through stdio."""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import REPOSITORY, Row, seconds

from hdl_gateway.server.client import over_stdio

TEST = "math.tb_divider.test_signed"
FIRST_DIVISION = "divide(word(100), word(7), sign => '1');"
PLANTED = ("src/divider_pkg.vhd", "boolean := false", "boolean := true")


def cases(divisions: int) -> dict[str, list[tuple[str, str, str]]]:
    """The edits that make each failure in the example."""
    sound = "divide(random_word, random_word, sign => '0');"
    loop = f"for iteration in 1 to {divisions} loop {sound} end loop;"
    return {
        "a failed check after 110 cycles": [PLANTED],
        f"a failed check after {divisions} random divisions": [
            PLANTED,
            ("test/tb_divider.vhd", FIRST_DIVISION, f"{loop} {FIRST_DIVISION}"),
            ("test/tb_divider.vhd", "runner, 1 ms", "runner, 1 sec"),
        ],
        "a watchdog after 100,000 cycles": [("src/divider.vhd", "if result_ready", "if false")],
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--divisions", type=int, default=5000, help="before the late failure")


async def measure(arguments: argparse.Namespace) -> list[Row]:
    rows = []
    for name, edits in cases(arguments.divisions).items():
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder, "example")
            shutil.copytree(
                REPOSITORY / "vhdl_example", project, ignore=shutil.ignore_patterns(".*")
            )
            for file, old, new in edits:
                text = (project / file).read_text()
                assert old in text
                (project / file).write_text(text.replace(old, new))
            rows += await _compare(name, project, arguments.repeats)
    return rows


async def _compare(name: str, project: Path, repeats: int) -> list[Row]:
    rounds = [await _round(project) for _ in range(repeats)]
    first, other, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
    return [
        Row(f"Explain {name}", ours, other, "one recorded run", at_most_times=1.5),
        Row("The same, as a server's first", first, other, "one recorded run", at_most_times=1.5),
    ]


async def _round(project: Path) -> list[float]:
    async with over_stdio(project) as client:

        async def record() -> None:
            await client.call("vunit_get_test_waveform", test_name=TEST, waveform_format="ghw")

        async def explain() -> None:
            reply = await client.call("vunit_explain_failure", test_name=TEST)
            assert reply["repeated"]
            assert reply["picture"]

        times = []
        for side in (explain, record, explain):
            # A new result leaves neither side a recording to reuse.
            assert (await client.call("vunit_run_tests", test_patterns=[TEST]))["failed"]
            times.append(await seconds(side))
        return times
