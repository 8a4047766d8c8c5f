"""The reader processes, and their caches."""
