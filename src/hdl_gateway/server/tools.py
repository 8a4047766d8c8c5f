"""How a tool is declared: a typed async function, from which its schema is derived."""

import inspect
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from hdl_gateway.core.errors import GatewayError, did_you_mean, excerpt
from hdl_gateway.core.jobs import OnProgress, SendProgress
from hdl_gateway.server.services import Services

DEFAULT_WAIT_S = 50.0
WaitSeconds = Annotated[float, Field(ge=0, description="Seconds until a job id is returned")]

Handler = Callable[..., Coroutine[Any, Any, Any]]
_H = TypeVar("_H", bound=Handler)


class Effect(Enum):
    READS = auto()
    # Adds files or state, and loses nothing.
    WRITES = auto()
    # Runs the user's code, or changes a simulation in a way that cannot be undone.
    EXECUTES = auto()


@dataclass(frozen=True)
class Call:
    """The first parameter of every tool."""

    services: Services
    # Where a job reports; cheap enough to call for every step.
    progress: OnProgress
    # The caller's own channel, for a tool that waits on another's job.
    send_progress: SendProgress | None = None


@dataclass(frozen=True)
class Tool:
    handler: Handler
    effect: Effect
    is_job: bool

    @property
    def name(self) -> str:
        return self.handler.__name__

    @property
    def description(self) -> str:
        return " ".join((self.handler.__doc__ or "").split())

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        _, *parameters = inspect.signature(self.handler).parameters.values()
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in parameters
        }
        if self.is_job:
            fields["wait_s"] = (WaitSeconds, DEFAULT_WAIT_S)
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        """JSON Schema, less the titles and null branches that cost tokens and say nothing."""
        schema = self._arguments.model_json_schema()
        del schema["title"]
        for argument in schema["properties"].values():
            del argument["title"]
            if argument.get("default", ...) is None:
                del argument["default"]
                branches = [each for each in argument.pop("anyOf") if each.get("type") != "null"]
                argument.update(branches[0] if len(branches) == 1 else {"anyOf": branches})
        return schema

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            return dict(self._arguments.model_validate(arguments))
        except ValidationError as error:
            problems = " ".join(self._explain(problem) for problem in error.errors()[:5])
            raise GatewayError(f"Bad arguments for {self.name}. {problems}") from None

    def _explain(self, problem: Any) -> str:
        name = excerpt(str(problem["loc"][0]))
        if problem["type"] != "extra_forbidden":
            return f"{name}: {problem['msg']}."
        known = list(self._arguments.model_fields)
        hint = did_you_mean(name, known) or f" It takes: {', '.join(known) or 'nothing'}."
        return f"There is no argument {name!r}.{hint}"


@dataclass
class Toolset:
    # Joins the server's instructions when this set is on.
    instructions: str
    tools: list[Tool] = field(default_factory=list)

    def tool(self, effect: Effect, *, job: bool = False) -> Callable[[_H], _H]:
        """Declares a tool. A `job` gains `wait_s`, and goes on after that in the background.

        The function returns its reply without `ok`, or raises `GatewayError`. If the reply has a
        `picture`, the workspace path of a PNG, MCP clients are sent the image too.
        """

        def declare(handler: _H) -> _H:
            self.tools.append(Tool(handler, effect, job))
            return handler

        return declare
