"""VUnit, through the project's own run script. `service.Project` is the way in."""

__all__ = ["cluster", "project", "report", "run", "service", "shards"]
