"""Which user of this machine holds the other end of a TCP connection. Linux only."""

import os
import socket
import struct

_SOCK_DIAG, _BY_FAMILY, _REQUEST = 4, 20, 1
_LISTENING = 10
_ANY_STATE = 0xFFFFFFFF
_NO_COOKIE = b"\xff" * 8


def is_another_user(connection: socket.socket) -> bool:
    """Whether the peer is on this machine, and is not known to be our own user or root.

    A peer on another machine has no user here, so the address that we listen on decides for it.
    """
    try:
        ours, theirs = connection.getsockname(), connection.getpeername()
        owner = _owner(connection.family, theirs, ours)
    except OSError:
        return True
    if owner is None:
        return _is_local(connection.family, theirs[0])
    return owner not in (os.geteuid(), 0)


def _owner(family: int, near: tuple[str, int], far: tuple[str, int]) -> int | None:
    """Asks the kernel for the socket at `near` that is connected to `far`."""
    hosts = (socket.inet_pton(family, end[0].partition("%")[0]) for end in (near, far))
    identity = struct.pack("!HH16s16s4x", near[1], far[1], *hosts) + _NO_COOKIE
    request = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, _ANY_STATE) + identity
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHHII", 16 + len(request), _BY_FAMILY, _REQUEST, 1, 0) + request)
        reply = kernel.recv(4096)
    if struct.unpack_from("=H", reply, 4)[0] != _BY_FAMILY:
        return None
    state, user, inode = struct.unpack_from("=xB62xII", reply, 16)
    # A socket that was closed has no file, and shows as root's whoever had it.
    return int(user) if inode and state != _LISTENING else None


def _is_local(family: int, host: str) -> bool:
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind((host, 0))
        except OSError:
            return False
    return True
