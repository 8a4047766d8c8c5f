"""Settings come from the operator's environment, never from a tool's arguments."""

from typing import Annotated, Self

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from hdl_gateway.core.errors import SetupError


class Settings(BaseSettings):
    """Each area subclasses this with its own `env_prefix`, and describes every field."""

    # Compose passes an unset variable on as an empty one.
    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            prefix = cls.model_config.get("env_prefix", "")
            problems = (
                f"{prefix}{'_'.join(map(str, problem['loc'][:1])).upper()}: {problem['msg']}"
                for problem in error.errors()
            )
            raise SetupError(f"Bad setting. {'; '.join(problems)}") from None


class GatewaySettings(Settings):
    model_config = SettingsConfigDict(env_prefix="HDL_GATEWAY_")

    token: Annotated[
        SecretStr | None,
        Field(description="The bearer token for HTTP. Generated and stored privately when unset."),
    ] = None
    port: Annotated[
        int, Field(ge=0, le=65535, description="The port on which clients reach HTTP.")
    ] = 8765
    command: Annotated[
        str, Field(description="How a person runs hdl-gateway here, for the hints it prints.")
    ] = "hdl-gateway"
    log: Annotated[
        str | None,
        Field(description="A file that gets a line for each program started, for bug reports."),
    ] = None
    image: Annotated[
        str | None, Field(description="The image for `serve --docker`. Default: built when needed.")
    ] = None
    base_image: Annotated[
        str | None, Field(description="The Debian 13 image that ours is built on.")
    ] = None
    allowed_hosts: Annotated[
        str, Field(description="Host names, beside loopback, that HTTP answers to: `a,b`.")
    ] = ""
