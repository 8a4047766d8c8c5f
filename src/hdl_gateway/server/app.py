"""Calling a tool by name: the one path that MCP and the command line share."""

import logging
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Self

from pydantic_core import to_json

from hdl_gateway.core.errors import (
    GatewayError,
    InternalError,
    LimitError,
    NotFoundError,
    StorageError,
    did_you_mean,
    excerpt,
)
from hdl_gateway.core.jobs import Reply, SendProgress, ignore_progress
from hdl_gateway.core.replies import as_data
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.services import Services
from hdl_gateway.server.tools import Call, Tool, Toolset
from hdl_gateway.server.toolsets import TOOLSETS

# Tools page and cut their own replies well below this; it is the last line of defence.
MAX_REPLY_BYTES = 64 * 1024

_log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, workspace: Workspace, toolsets: Sequence[str] = TOOLSETS) -> None:
        self.services = Services(workspace)
        # Explaining and debugging a test come with the tools that run it.
        extras = ("debug", "job") if "vunit" in toolsets else ("job",)
        self.toolsets: dict[str, Toolset] = {
            name: import_module(f"hdl_gateway.server.toolsets.{name}").toolset
            for name in (*toolsets, *extras)
        }
        self.tools = {tool.name: tool for each in self.toolsets.values() for tool in each.tools}

    @property
    def instructions(self) -> str:
        return "\n\n".join(toolset.instructions for toolset in self.toolsets.values())

    def warm_up(self) -> None:
        """Uses the pause before a client's first call."""
        if "wave" in self.toolsets:
            self.services.waves.warm_up()

    def tool(self, name: str) -> Tool:
        if name not in self.tools:
            hint = did_you_mean(name, self.tools)
            raise NotFoundError(f"There is no tool {excerpt(name)!r}.{hint}")
        return self.tools[name]

    async def call(
        self, name: str, arguments: dict[str, Any], send_progress: SendProgress | None = None
    ) -> Reply:
        """Never raises: a failure is a reply with `ok` false."""
        shown = self.services.workspace.relative
        try:
            found = await self._run(self.tool(name), arguments, send_progress)
            reply: Reply = {"ok": True, **as_data(found, shown)}
        except GatewayError as error:
            reply = self.failure(error)
        except OSError as error:
            reply = self.failure(StorageError(excerpt(str(error), 1000)))
        except Exception as error:
            reply = self.failure(_internal(name, error))
        if (size := len(to_json(reply))) > MAX_REPLY_BYTES:
            return self.failure(
                LimitError(
                    f"{name} ran, but its reply of {size} bytes is over the limit of "
                    f"{MAX_REPLY_BYTES}. Ask for less at a time."
                )
            )
        return reply

    async def complete(self, name: str, arguments: dict[str, Any]) -> Any:
        """A tool's own typed reply, however long it takes. Raises `GatewayError`."""
        tool = self.tool(name)
        valid = tool.validate(arguments)
        valid.pop("wait_s", None)
        try:
            return await tool.handler(Call(self.services, ignore_progress), **valid)
        except (GatewayError, OSError):
            raise
        except Exception as error:
            raise _internal(name, error) from error

    def failure(self, error: GatewayError) -> Reply:
        fields = as_data(error.fields, self.services.workspace.relative)
        return {"ok": False, "error": excerpt(str(error), 8000), **fields, "code": error.code}

    async def _run(self, tool: Tool, given: dict[str, Any], send: SendProgress | None) -> object:
        arguments = tool.validate(given)
        if not tool.is_job:
            return await tool.handler(Call(self.services, ignore_progress, send), **arguments)
        wait_s = arguments.pop("wait_s")
        return await self.services.jobs.run(
            lambda progress: tool.handler(Call(self.services, progress), **arguments), wait_s, send
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.services.aclose()


def _internal(tool: str, error: Exception) -> InternalError:
    _log.error("%s failed", tool, exc_info=error)
    return InternalError(f"A fault in hdl-gateway; please report it: {excerpt(repr(error), 1000)}")
