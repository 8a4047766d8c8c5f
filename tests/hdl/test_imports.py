import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "module",
    ["hdl.values.questa", "hdl.values.typed_literals", "design.describing", "emulator.engine.wire"],
)
def test_what_must_start_quickly_loads_neither_numpy_nor_lark(module):
    script = f"import sys, hdl_gateway.{module}; print(*{{'numpy', 'lark'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
