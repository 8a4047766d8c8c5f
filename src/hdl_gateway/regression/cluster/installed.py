"""Dask is optional, so this must be asked before anything imports it."""

from importlib.util import find_spec

from hdl_gateway.core.errors import SetupError


def require_dask() -> None:
    if not find_spec("distributed"):
        raise SetupError("A cluster needs Dask. Run: pip install 'hdl-gateway[cluster]'")
