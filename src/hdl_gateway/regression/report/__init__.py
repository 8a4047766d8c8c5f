"""Results: why a test failed and where, as replies and as JUnit XML."""

__all__ = ["failures", "junit", "listings", "locating", "logs", "replies", "results"]
