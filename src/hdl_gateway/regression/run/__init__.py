"""Running tests through a worker, and keeping what came of them."""

__all__ = ["compilation", "containment", "disk", "pinpoint", "request"]
