"""GHDL's evaluator works out reals otherwise than the back ends that link a program do."""

import ctypes
import math
from contextlib import suppress

from hdl_gateway.ghdl.libghdl import tree
from hdl_gateway.ghdl.libghdl.imports import replace_import
from hdl_gateway.ghdl.libghdl.library import function, name_id, variable


def compute_as_a_linked_program(library: str) -> None:
    """Call it between analysis and elaboration."""
    _run_math_real_from_source()
    # A library that holds its own Ada runtime keeps its power, which differs in the last digit.
    with suppress(LookupError):
        replace_import(library, "system__exn_lflt__exn_long_float", _POWER)


def _run_math_real_from_source() -> None:
    if declaration := variable("vhdl__ieee__math_real__math_real_pkg").value:
        members = list(tree.chain(declaration, "declaration_chain"))
        # GHDL has no version of its own of this one.
        uniform = next(each for each in members if tree.name(each) == "uniform")
        plain = function("vhdl__nodes__get_implicit_definition")(uniform)
        for each in members:
            if tree.kind(each) == "function_declaration":
                function("vhdl__nodes__set_implicit_definition")(each, plain)
        # GHDL refuses to look into a package of that name.
        function("vhdl__nodes__set_identifier")(declaration, name_id("MATH_REAL"))


def _power(base: float, exponent: int) -> float:
    """By squaring from the lowest bit up, as the order decides the rounding."""
    result = 1.0
    for bit in reversed(f"{abs(exponent):b}"):
        result *= base if bit == "1" else 1.0
        base *= base
    return result if exponent >= 0 else 1.0 / result if result else math.inf


_POWER = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_int32)(_power)
