"""The kernel's side: the filter, and the calls that it stops."""

from __future__ import annotations

import ctypes
import os
import signal
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from . import calls
from .calls import AT_EMPTY_PATH, AT_FDCWD, CALLS, NUMBERS

_RECEIVE, _SEND, _ADD_DESCRIPTOR, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_IS_VALID = 0x40082102
_ALLOW, _NOTIFY, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x00050000 | 38
_LOAD, _IF_EQUAL, _IF_ABOVE, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
# For all threads, with a listener, and without the slow guards against speculation.
_FILTER_FLAGS = 1 | 16 | 8 | 4
# From Linux 5.19: no signal interrupts a call that the listener has begun to carry out.
_WAIT_KILLABLE = 32
_SET_NO_NEW_PRIVILEGES = 38
_OLDEST_KERNEL = (5, 14)
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_MAX_PATH = 4096


def libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def is_supported() -> bool:
    if not calls.SECCOMP:
        return False
    major, minor, *_ = os.uname().release.replace("-", ".").split(".")
    return (int(major), int(minor)) >= _OLDEST_KERNEL


def install(*, is_strict: bool, unwatched: tuple[str, ...]) -> int:
    """Puts the filter on this process for good, and returns the descriptor to listen on.
    If it `is_strict`, calls that we do not know fail."""
    unknown = _NO_SUCH_CALL if is_strict else _ALLOW
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, calls.ARCHITECTURE), (_RETURN, 0, 0, unknown)]
    program += [(_LOAD, 0, 0, 0), (_IF_ABOVE, 0, 1, calls.HIGHEST), (_RETURN, 0, 0, unknown)]
    for number in calls.WITHHELD:
        program += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _NO_SUCH_CALL)]
    for number, call in CALLS.items():
        if call.action in unwatched:
            continue
        body = [(_RETURN, 0, 0, _NOTIFY)]
        if call.action in ("stat", "statx") and call.flags:
            # That is how the C library asks about an open file.
            test = [(_LOAD, 0, 0, 16 + 8 * call.flags), (_IF_ANY_BIT, 1, 0, AT_EMPTY_PATH)]
            body = [*test, *body, (_RETURN, 0, 0, _ALLOW)]
        elif call.action == "sigaction":
            test = [(_LOAD, 0, 0, 16), (_IF_EQUAL, 0, 1, signal.SIGCHLD)]
            body = [*test, *body, (_RETURN, 0, 0, _ALLOW)]
        program += [(_IF_EQUAL, 0, len(body), number), *body]
    program.append((_RETURN, 0, 0, _ALLOW))

    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    system = libc()
    system.prctl(_SET_NO_NEW_PRIVILEGES, *map(ctypes.c_long, (1, 0, 0, 0)))
    for flags in (_FILTER_FLAGS | _WAIT_KILLABLE, _FILTER_FLAGS):
        listener: int = system.syscall(*map(ctypes.c_long, (calls.SECCOMP, 1, flags)), header)
        if listener >= 0:
            return listener
    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def without_signals() -> Iterator[None]:
    """They reach the calling thread afterwards."""
    # Not `signal`'s wrapper, which takes long to name each one.
    mask = vars(signal)["_signal"].pthread_sigmask
    before = mask(signal.SIG_BLOCK, ())
    try:
        mask(signal.SIG_BLOCK, range(1, 32))
        yield
    finally:
        mask(signal.SIG_SETMASK, before)


def ask_listener(buffer: ctypes.Array[ctypes.c_char]) -> None:
    """A call that no program makes. The listener reads the buffer, and writes its answer there."""
    number, size = NUMBERS["getdents64"], len(buffer)
    arguments = ctypes.c_long(number), ctypes.c_long(-1), buffer, ctypes.c_long(size)
    # Asking twice would hand the listener its own answer.
    with without_signals():
        while libc().syscall(*arguments):
            if ctypes.get_errno() != 4:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def descriptor(argument: int) -> int:
    return (argument & 0x7FFFFFFF) - (argument & 0x80000000)


class Listener:
    """Holds one stopped call at a time."""

    def __init__(self, listening: int) -> None:
        from fcntl import ioctl

        self.fileno = listening
        self._ioctl = ioctl
        self._memories: dict[int, int] = {}
        self._id = self.thread = self.number = 0
        self.arguments: list[int] = []
        # Caller and listener then share a core, which makes a call several times quicker.
        with suppress(OSError):
            ioctl(listening, _SET_FLAGS, 1)

    def receive(self) -> bool:
        """False if the caller has gone meanwhile."""
        data = bytearray(_NOTIFICATION.size)
        try:
            self._ioctl(self.fileno, _RECEIVE, data)
        except OSError:
            return False
        self._id, self.thread, _, self.number, _, _, *self.arguments = _NOTIFICATION.unpack(data)
        return True

    def is_waiting(self) -> bool:
        """False if the caller has been killed."""
        try:
            self._ioctl(self.fileno, _IS_VALID, struct.pack("Q", self._id))
        except OSError:
            return False
        return True

    def answer(self, result: int | None) -> None:
        """None lets the kernel carry the call out. An error is its negative number."""
        fields = (0, 0, 1) if result is None else (max(result, 0), min(result, 0), 0)
        try:  # noqa: SIM105
            self._ioctl(self.fileno, _SEND, _RESPONSE.pack(self._id, *fields))
        except OSError:
            pass

    def answer_with_file(self, opened: int, flags: int) -> None:
        fields = (self._id, 2, opened, 0, flags & os.O_CLOEXEC)
        self._ioctl(self.fileno, _ADD_DESCRIPTOR, bytearray(struct.pack("QIIII", *fields)))

    def read(self, address: int, size: int) -> bytes:
        memory = self._memories.get(self.thread) or self._memory()
        if not (data := os.pread(memory, size, address)):
            # The number of a process that was killed has been given to another.
            self.forget_memory()
            return os.pread(self._memory(), size, address)
        return data

    def write(self, address: int, data: bytes) -> None:
        os.pwrite(self._memory(), data, address)

    def raw_text(self, position: int) -> bytes:
        if not (address := self.arguments[position]):
            return b""
        data, end, _ = self.read(address, 256).partition(b"\0")
        return data if end else self.read(address, _MAX_PATH).partition(b"\0")[0]

    def text(self, position: int) -> str:
        return os.fsdecode(self.raw_text(position))

    def path(self, position: int | None, at: bool) -> str:
        """Absolute. With no position, that of the open file in the first argument."""
        text = "" if position is None else self.text(position)
        if text[:1] == "/":
            return text
        if position is None:
            folder = descriptor(self.arguments[0])
        else:
            folder = descriptor(self.arguments[position - 1]) if at else AT_FDCWD
        link = "cwd" if folder == AT_FDCWD else f"fd/{folder}"
        base = os.readlink(f"/proc/{self.thread}/{link}")
        return f"{base.rstrip('/')}/{text}" if text else base

    def forget_memory(self) -> None:
        if (memory := self._memories.pop(self.thread, None)) is not None:
            os.close(memory)

    def _memory(self) -> int:
        if (memory := self._memories.get(self.thread)) is None:
            if len(self._memories) > 256:
                os.close(self._memories.pop(next(iter(self._memories))))
            memory = self._memories[self.thread] = os.open(f"/proc/{self.thread}/mem", os.O_RDWR)
        return memory
