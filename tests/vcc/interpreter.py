import tkinter
from functools import cache


@cache
def real_tcl():
    """Never freed: the collector might do that on another thread, which aborts the process."""
    return tkinter.Tcl()
