from pathlib import Path
from typing import Annotated

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from hdl_gateway.core.settings import Settings


class VccSettings(Settings):
    model_config = SettingsConfigDict(env_prefix="VCC_", allow_inf_nan=False)

    targets: Annotated[
        str,
        Field(
            description="VCC hosts, as `name=host:port,…`; the first is the default. "
            "The entry `emulator` is one that the gateway starts. When set, no cfg file is read."
        ),
    ] = ""
    work_dir: Annotated[
        Path | None,
        Field(
            description="The folder that Visualizer is started in, which holds "
            "`.visualizer/vccserver.cfg`. Default: the workspace."
        ),
    ] = None
    cfg_file: Annotated[
        Path | None,
        Field(description="The cfg file or its folder, as given to Visualizer's `-vccfile`."),
    ] = None
    client_name: Annotated[
        str, Field(description="The name that the host's transcript shows for the gateway.")
    ] = "Claude-MCP"
    visualizer_bin: Annotated[
        str, Field(description="The program to launch when no Visualizer is running.")
    ] = "visualizer"
    launch_timeout_s: Annotated[
        float, Field(gt=0, description="Seconds that a launched simulator may take to listen.")
    ] = 60
    cmd_timeout_s: Annotated[
        float,
        Field(
            gt=0,
            description="Seconds that a command may take, reconnecting included. "
            "Runs and loads are jobs, and have no limit.",
        ),
    ] = 30
