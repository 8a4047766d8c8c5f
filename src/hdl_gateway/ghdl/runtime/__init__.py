"""Reads GHDL's run-time structures, from a Python that cocotb's VPI library starts inside GHDL.

Their layouts are those of `src/grt` in GHDL 5 and 6, on 64-bit Linux. Only `bridge` and `model`
are of use outside GHDL's process.
"""
