"""The bearer token for HTTP: the operator's, or one that is made once and kept privately."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_state_path

from hdl_gateway.core.settings import GatewaySettings


def token_file() -> Path:
    return user_state_path("hdl-gateway", appauthor=False) / "token"


def load_token(settings: GatewaySettings) -> str:
    if settings.token and (given := settings.token.get_secret_value().strip()):
        return given
    path = token_file()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    private = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    with FileLock(path.with_suffix(".lock")), os.fdopen(private, "r+") as file:
        if not (token := file.read().strip()):
            token = secrets.token_urlsafe(32)
            file.write(token)
    return token
