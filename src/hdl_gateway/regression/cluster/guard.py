"""Keeps Dask's plain TCP from the machine's other users, in both directions.

Dask unpickles what it is sent, so a stranger's scheduler is as bad as a stranger's client. Both
ends are checked before a byte is read. TLS is left alone: its certificates say who may join.
"""

import asyncio
import logging
import socket
import sys
from ipaddress import ip_address
from typing import Any

from distributed.comm.registry import backends
from distributed.comm.tcp import TCPBackend, TCPConnector, TCPListener

from hdl_gateway.core.errors import SetupError
from hdl_gateway.core.peers import is_another_user

_ACCEPT_POLL_S = 0.002
_WAY_OUT = "To share a cluster between users, or on another system than Linux, use TLS."


def install() -> None:
    backends["tcp"] = _Backend()


def _is_stranger(connection: socket.socket) -> bool:
    if sys.platform == "linux":
        return is_another_user(connection)
    peer = connection.getpeername()[0]
    return ip_address(peer).is_loopback or peer == connection.getsockname()[0]


class _Listener(TCPListener):
    async def _handle_stream(self, stream: Any, address: Any) -> None:
        if _is_stranger(stream.socket):
            stream.close()
            logging.getLogger("distributed").warning(
                "Refused a connection that is not known to be this user's. %s", _WAY_OUT
            )
        else:
            await super()._handle_stream(stream, address)  # type: ignore[no-untyped-call]


class _Dialler:
    async def connect(self, host: str, port: int, **options: Any) -> Any:
        stream = await TCPConnector.client.connect(host, port, **options)
        try:
            # The other end has no owner until it is accepted, and then Dask sends its greeting.
            while not stream.closed():
                if not _is_stranger(stream.socket):
                    return stream
                if stream._read_buffer_size:
                    raise SetupError(
                        f"What listens at {host}:{port} is not known to be this user's, so "
                        f"nothing was sent to it. Start your own on another --port. {_WAY_OUT}"
                    )
                await asyncio.sleep(_ACCEPT_POLL_S)
            raise ConnectionResetError("It closed the connection, as another user's would.")
        except BaseException:
            stream.close()
            raise


class _Connector(TCPConnector):
    client = _Dialler()  # type: ignore[assignment]


class _Backend(TCPBackend):
    _connector_class = _Connector
    _listener_class = _Listener
