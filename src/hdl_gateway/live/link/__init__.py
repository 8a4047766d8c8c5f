"""Finding a host, and a connection to it that survives a bad network.

`discovery` and `hosts` say where a host is and how to start it. The `Link` of `connection` is built
from `dialling`, `retrying`, `launching`, `restarts` and `watchdog`. `transcript` records a probe.
"""

__all__ = ["transcript"]
