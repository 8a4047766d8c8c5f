from typing import Annotated

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from hdl_gateway.core.settings import Settings


class DesignSettings(Settings):
    model_config = SettingsConfigDict(env_prefix="HDL_GATEWAY_DESIGN_")

    timeout: Annotated[
        float, Field(gt=0, description="Seconds that elaborating one design may take.")
    ] = 60
