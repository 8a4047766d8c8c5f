"""Stateless streamable HTTP. Whoever gets in can run code, so every request needs the token."""

import secrets
import socket
import sys

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hdl_gateway.core.errors import SetupError
from hdl_gateway.core.settings import GatewaySettings
from hdl_gateway.server.app import Gateway
from hdl_gateway.server.server import build_server
from hdl_gateway.server.token import load_token

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_UNAUTHORISED = JSONResponse(
    {"error": "A bearer token is needed; `hdl-gateway client-config` prints it."},
    status_code=401,
    headers={"WWW-Authenticate": "Bearer"},
)


def build_app(gateway: Gateway, settings: GatewaySettings) -> ASGIApp:
    names = [*_LOOPBACK, *settings.allowed_hosts.replace(",", " ").split()]
    hosts = [name + port for name in names for port in ("", ":*")]
    # The SDK checks Host and Origin by itself only when bound to loopback.
    security = TransportSecuritySettings(
        allowed_hosts=hosts,
        allowed_origins=[f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts],
    )
    mcp = build_server(gateway).streamable_http_app(
        stateless_http=True, transport_security=security
    )
    token = load_token(settings).encode()

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await mcp(scope, receive, send)
        elif scope["path"] == "/health":
            await PlainTextResponse("ok")(scope, receive, send)
        else:
            scheme, _, offered = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            is_known = scheme.lower() == b"bearer" and secrets.compare_digest(offered, token)
            await (mcp if is_known else _UNAUTHORISED)(scope, receive, send)

    return app


async def serve_http(gateway: Gateway, host: str, port: int | None) -> None:
    settings = GatewaySettings.load()
    app = build_app(gateway, settings)
    try:
        listener = socket.create_server((host, settings.port if port is None else port))
    except OSError as error:
        raise SetupError(f"Cannot listen: {error}. Choose another port with --port.") from None
    # Accepted sockets inherit this; without it every reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"{'127.0.0.1' if host == '0.0.0.0' else host}:{listener.getsockname()[1]}"
    print(
        f"hdl-gateway serves MCP at http://{address}/mcp\n"
        "For the settings to paste into a client, with the token, run:\n"
        f"  {settings.command} client-config --http",
        file=sys.stderr,
        flush=True,
    )

    class Server(uvicorn.Server):
        # uvicorn raises the signal again once it has shut down, so nothing after `serve` runs.
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            await super().shutdown(sockets)
            await gateway.services.aclose()

    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
    await Server(config).serve([listener])
