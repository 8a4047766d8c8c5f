"""External programs."""

__all__ = ["docker", "process", "version", "yosys"]
