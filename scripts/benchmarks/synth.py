"""synth_resources beside GHDL and Yosys run by hand, and beside its own first answer."""

import argparse
import asyncio
import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import REPOSITORY, Row, side_by_side

from hdl_gateway.server.client import over_stdio


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--neorv32", type=Path, help="a checkout of NEORV32; default: the example's divider"
    )
    parser.add_argument("--family", choices=["ice40", "ecp5", "xilinx"], default="ice40")
    parser.add_argument("--repeats", type=int, default=3)


async def measure(arguments: argparse.Namespace) -> list[Row]:
    with TemporaryDirectory() as name:
        root = Path(name)
        if arguments.neorv32:
            label, library, top = "NEORV32", "neorv32", "neorv32_test_setup_bootloader"
            rtl = arguments.neorv32 / "rtl"
            sources = [*rtl.glob("core/**/*.vhd"), rtl / "test_setups" / f"{top}.vhd"]
        else:
            label, library, top = "Divider", "work", "divider"
            sources = list((REPOSITORY / "vhdl_example" / "src").glob("*.vhd"))
        files = sorted(Path(shutil.copy(source, root)).name for source in sources)
        return await _compare(root, label, library, top, files, arguments)


async def _compare(
    root: Path, label: str, library: str, top: str, files: list[str], arguments: argparse.Namespace
) -> list[Row]:
    family = arguments.family
    cells = {}

    async def run(*command: str) -> bytes:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*command, cwd=root, stdout=pipe, stderr=pipe)
        output, errors = await process.communicate()
        if process.returncode:
            raise SystemExit(f"{command[0]} failed: {(output + errors).decode()[-2000:]}")
        return output

    async def by_hand() -> None:
        options = ["--std=08", "--no-formal", "--out=verilog", f"--work={library}"]
        (root / "hand.v").write_bytes(await run("ghdl", "--synth", *options, *files, "-e", top))
        script = f"synth_{family} -top {top} {'-flatten' * (family == 'xilinx')}"
        await run(
            "yosys", "-q", "-p", f"read_verilog hand.v; {script}; tee -o hand.json stat -json"
        )
        cells["hand"] = json.loads((root / "hand.json").read_text())["design"]["num_cells_by_type"]
        cells["hand"].pop("$scopeinfo", None)

    async def command() -> None:
        await run(sys.executable, "-m", "hdl_gateway", "synth", top, *files, "--family", family)

    async with over_stdio(root) as client:

        async def again() -> None:
            reply = await client.call("synth_resources", top=top, files=files, family=family)
            cells["ours"] = reply["cells"]

        async def first() -> None:
            shutil.rmtree(root / ".hdl-gateway", ignore_errors=True)
            await again()

        hand, cold, warm, shell = await side_by_side(
            by_hand, first, again, command, repeats=arguments.repeats
        )
    if cells["ours"] != cells["hand"]:
        raise SystemExit(f"The cell counts differ: {cells}")
    count = sum(cells["hand"].values())
    work = f"{label} for {family}"
    return [
        Row(f"{work}, the same {count} cells", cold, hand, "by hand", at_most_times=1.1),
        Row(f"{work}, unchanged repeat", warm, cold, "first call", times_faster=50),
        Row(f"{work}, unchanged repeat from a shell", shell, hand, "by hand"),
    ]
