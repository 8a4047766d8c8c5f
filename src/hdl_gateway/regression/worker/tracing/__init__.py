"""Sees, and can redirect, the file accesses of a process and of all that it starts.

A seccomp filter stops each system call that names a path, and the parent process answers it.
That takes Linux 5.14 and no privileges. Nothing here may import pathlib: see `script_inputs`.
"""

__all__: list[str] = []
