from typing import Annotated

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from hdl_gateway.core.settings import Settings


class EmulatorSettings(Settings):
    model_config = SettingsConfigDict(env_prefix="HDL_GATEWAY_")

    recording_limit_mb: Annotated[
        float,
        Field(
            ge=0,
            description="The emulator stops a run when its recording of past values is this "
            "large. With 0 it records nothing.",
        ),
    ] = 2048
