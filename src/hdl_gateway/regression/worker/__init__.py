"""Runs a project's run script, in the project's own interpreter, and reports what VUnit does.

That interpreter may be as old as Python 3.9 and has no hdl_gateway. So this package imports only
itself (by relative names), the standard library and VUnit.
"""
