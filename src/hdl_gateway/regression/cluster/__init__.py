"""Running tests on a dask.distributed cluster that shares the project's file system."""

__all__ = ["installed", "nodes"]
