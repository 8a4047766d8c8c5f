"""The system calls that name a path, or that reach beyond the file system."""

from __future__ import annotations

import os
import sys
from collections import namedtuple

# `path` and `flags` are positions among the arguments. With `at`, a folder's descriptor comes just
# before each path. A call that does not `follow` acts on a link itself.
Call = namedtuple("Call", "action path at follows flags", defaults=(0, False, True, None))

# Each has its number on x86-64, and on Arm64.
_TABLE = {
    "open": (2, None, Call("open", flags=1)),
    "creat": (85, None, Call("open")),
    "openat": (257, 56, Call("open", 1, True, flags=2)),
    "stat": (4, None, Call("stat")),
    "lstat": (6, None, Call("stat", follows=False)),
    "newfstatat": (262, 79, Call("stat", 1, True, flags=3)),
    "statx": (332, 291, Call("statx", 1, True, flags=2)),
    "access": (21, None, Call("access")),
    "faccessat": (269, 48, Call("access", 1, True)),
    "faccessat2": (439, 439, Call("access", 1, True, flags=3)),
    "chdir": (80, 49, Call("chdir")),
    "readlink": (89, None, Call("readlink", follows=False)),
    "readlinkat": (267, 78, Call("readlink", 1, True, False)),
    "execve": (59, 221, Call("exec")),
    "execveat": (322, 281, Call("exec", 1, True, flags=4)),
    "getdents64": (217, 61, Call("list", None)),
    "mkdir": (83, None, Call("mkdir", follows=False)),
    "mkdirat": (258, 34, Call("mkdir", 1, True, False)),
    "mknod": (133, None, Call("mknod", follows=False)),
    "mknodat": (259, 33, Call("mknod", 1, True, False)),
    "unlink": (87, None, Call("unlink", follows=False)),
    "rmdir": (84, None, Call("rmdir", follows=False)),
    "unlinkat": (263, 35, Call("unlink", 1, True, False, 2)),
    "rename": (82, None, Call("rename", follows=False)),
    "renameat": (264, 38, Call("rename", 1, True, False)),
    "renameat2": (316, 276, Call("rename", 1, True, False, 4)),
    "link": (86, None, Call("link", follows=False)),
    "linkat": (265, 37, Call("link", 1, True, False, 4)),
    "symlink": (88, None, Call("symlink", 1, follows=False)),
    "symlinkat": (266, 36, Call("symlink", 2, True, False)),
    "truncate": (76, 45, Call("truncate")),
    "connect": (42, 203, Call("connect", None)),
    "bind": (49, 200, Call("bind", None)),
    "socket": (41, 198, Call("socket", None)),
    "rt_sigaction": (13, 134, Call("sigaction", None)),
    "exit": (60, 93, Call("exit", None)),
    "exit_group": (231, 94, Call("exit", None)),
    "chmod": (90, None, Call("chmod")),
    "fchmod": (91, 52, Call("chmod", None)),
    "fchmodat": (268, 53, Call("chmod", 1, True)),
    "utimensat": (280, 88, Call("label", 1, True, flags=3)),
    "futimesat": (261, None, Call("label", 1, True)),
    "utime": (132, None, Call("label")),
    "utimes": (235, None, Call("label")),
    "chown": (92, None, Call("label")),
    "lchown": (94, None, Call("label", follows=False)),
    "fchown": (93, 55, Call("label", None)),
    "fchownat": (260, 54, Call("label", 1, True, flags=4)),
    "setxattr": (188, 5, Call("label")),
    "lsetxattr": (189, 6, Call("label", follows=False)),
    "fsetxattr": (190, 7, Call("label", None)),
    "removexattr": (197, 14, Call("label")),
    "lremovexattr": (198, 15, Call("label", follows=False)),
    "fremovexattr": (199, 16, Call("label", None)),
    "getxattr": (191, 8, Call("getxattr")),
    "lgetxattr": (192, 9, Call("getxattr", follows=False)),
    "listxattr": (194, 11, Call("listxattr")),
    "llistxattr": (195, 12, Call("listxattr", follows=False)),
}
# These need a path to be there, and leave its content alone.
OF_ATTRIBUTES = ("chmod", "label", "getxattr", "listxattr")
# These only ask whether a path is there, and what it is.
PROBING = ("stat", "statx", "access", "readlink")
# io_uring_setup and openat2 would get past us. Programs do without, as they must on older kernels.
WITHHELD = (425, 437)
# Of the calls that we know of: a later one might write.
HIGHEST = 451

AT_FDCWD = -100
AT_SYMLINK_NOFOLLOW = 0x100
AT_REMOVEDIR = 0x200
AT_SYMLINK_FOLLOW = 0x400
AT_EMPTY_PATH = 0x1000

_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}
_machine = os.uname().machine if sys.platform == "linux" and sys.maxsize > 2**32 else ""
_column, ARCHITECTURE, SECCOMP = _MACHINES.get(_machine, (0, 0, 0))
NUMBERS: dict[str, int] = {
    name: number for name, row in _TABLE.items() if isinstance(number := row[_column], int)
}
CALLS = {number: _TABLE[name][2] for name, number in NUMBERS.items()}
