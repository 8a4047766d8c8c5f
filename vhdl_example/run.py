"""The divider's VUnit suite. Run it with `hdl-gateway test`, or as `python run.py`."""

from pathlib import Path

from vunit import VUnit, __version__

ROOT = Path(__file__).parent

# VUnit 4 adds its own libraries unless told not to. VUnit 5 has dropped that option.
options = {"compile_builtins": False} if __version__.startswith("4.") else {}
project = VUnit.from_argv(**options)
project.add_vhdl_builtins()

library = project.add_library("math")
library.add_source_files(ROOT / "src" / "*.vhd")
library.add_source_files(ROOT / "formal" / "*.vhd")
library.add_source_files(ROOT / "test" / "*.vhd")

testbench = library.test_bench("tb_divider")
for name in ("test_random_unsigned", "test_random_signed"):
    for width in (8, 32):
        testbench.test(name).add_config(f"width_{width}", generics={"width": width})

project.main()
