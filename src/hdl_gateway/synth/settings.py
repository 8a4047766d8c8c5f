from typing import Annotated

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from hdl_gateway.core.settings import Settings


class SynthSettings(Settings):
    model_config = SettingsConfigDict(env_prefix="HDL_GATEWAY_SYNTH_")

    timeout: Annotated[
        float, Field(gt=0, description="Seconds that one synthesis job may run.")
    ] = 600
    memory_mb: Annotated[
        int, Field(ge=64, description="Megabytes that each of a job's programs may use.")
    ] = 4096
