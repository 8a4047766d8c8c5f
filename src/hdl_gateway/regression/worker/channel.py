"""The line to the gateway: one JSON message a line, on streams that the run script cannot reach."""

from __future__ import annotations

import json
import os
import threading
from typing import Any

# The interpreter may print before we own the stream.
MARK = b"\x1ehdl-gateway "


class GatewayChannel:
    def __init__(self) -> None:
        self._incoming = os.fdopen(os.dup(0), "rb")
        self._outgoing = os.fdopen(os.dup(1), "wb")
        self._lock = threading.Lock()
        redirect(os.devnull, os.O_RDONLY, 0)

    def receive(self) -> Any:
        line = self._incoming.readline()
        if not line:
            os._exit(0)
        return json.loads(line)

    def send(self, event: str, /, **fields: Any) -> None:
        line = encode(event, **fields)
        with self._lock:
            self._outgoing.write(line)
            self._outgoing.flush()

    def refuse(self, message: str) -> SystemExit:
        """Reports a fault of the set-up. Raise what this returns."""
        self.send("refused", message=message)
        return SystemExit(1)


def encode(event: str, /, **fields: Any) -> bytes:
    return b"%s%s %s\n" % (MARK, event.encode(), json.dumps(fields, default=str).encode())


def redirect(path: str, flags: int, *descriptors: int) -> None:
    opened = os.open(path, flags, 0o666)
    for descriptor in descriptors:
        os.dup2(opened, descriptor)
    os.close(opened)
