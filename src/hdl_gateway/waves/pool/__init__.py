"""The reader processes, and their caches."""

__all__ = ["live"]
